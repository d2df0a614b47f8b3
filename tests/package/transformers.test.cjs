// The shim under unmodified Transformers.js, from tarballs. It needs `npm run build` and MiniLM.

const {
  cpSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
} = require('node:fs');
const { tmpdir } = require('node:os');
const { join } = require('node:path');

const { Tokenizer } = require('@huggingface/tokenizers');

const { launchChromium, serve } = require('../support/browser.cjs');
const { runElsewhere } = require('../support/elsewhere.cjs');
const { ROOT } = require('../support/folders.cjs');
const { describeWithModel, MODEL_FOLDER, MODEL_PATH } = require('../support/minilm.cjs');
const { installTransformers, packFourlane, VERSIONS } = require('../support/transformers-js.cjs');
const { run } = require('../support/user-shell.cjs');
const { relativeError, value } = require('../support/values.cjs');
const { startVite } = require('../support/vite.cjs');

const SLOW = 10 * 60_000;
const TEXT = 'The ferry leaves at six.';
const MODELS = join(MODEL_FOLDER, '../..');

/** The normalised mean of the token vectors that onnxruntime-web gives. */
function expectedEmbedding() {
  const read = (name) => JSON.parse(readFileSync(join(MODEL_FOLDER, name), 'utf8'));
  const { ids } = new Tokenizer(read('tokenizer.json'), read('tokenizer_config.json')).encode(TEXT);
  const row = (at) => value('int64', [1, ids.length], ids.map(at));
  const inputs = {
    input_ids: row((id) => id),
    attention_mask: row(() => 1),
    token_type_ids: row(() => 0),
  };
  const { data, shape } = runElsewhere('ort', [{ path: MODEL_PATH, inputs }])[0].last_hidden_state;
  const sums = new Float64Array(shape[2]);
  data.forEach((element, i) => (sums[i % sums.length] += element));
  const length = Math.hypot(...sums);
  return sums.map((sum) => sum / length);
}

describeWithModel('the shim', () => {
  let scratch, fourlane, expected, browser;
  beforeAll(async () => {
    scratch = mkdtempSync(join(tmpdir(), 'fourlane-'));
    fourlane = packFourlane(scratch);
    expected = expectedEmbedding();
    browser = await launchChromium();
  }, SLOW);
  afterAll(async () => {
    await browser.close();
    rmSync(scratch, { recursive: true });
  });

  function expectEmbedding(text) {
    expect(text).toMatch(/^\[/);
    expect(relativeError(JSON.parse(text), expected)).toBeLessThan(1e-4);
  }

  async function expectPage({ url, close }) {
    const page = await browser.newPage();
    try {
      const wasm = [];
      await page.context().route('**/*', (route) => {
        const address = route.request().url();
        if (/\.wasm$/.test(address)) wasm.push(address);
        return address.startsWith(url) ? route.continue() : route.abort();
      });
      await page.goto(`${url}?text=${TEXT}`);
      expectEmbedding(await page.locator('output').textContent({ timeout: 150_000 }));
      expect(wasm).toEqual([expect.stringMatching(/\/(relaxed|simd128)[^/]*$/)]);
    } finally {
      await page.close();
      await close();
    }
  }

  describe.each(VERSIONS)('under Transformers.js %s', (version) => {
    let app;
    beforeAll(() => {
      app = installTransformers(join(scratch, version), version, fourlane);
      cpSync(join(__dirname, 'transformers-app'), app, { recursive: true });
    }, SLOW);

    test('ONNX Runtime is not installed', () => {
      const { packages } = JSON.parse(readFileSync(join(app, 'package-lock.json'), 'utf8'));
      const names = Object.keys(packages)
        .filter((path) => /onnxruntime-(web|node)$/.test(path))
        .map((path) => require(join(app, path, 'package.json')).name);
      expect(names).toEqual(['fourlane-ort', 'fourlane-ort']);
      const files = readdirSync(join(app, 'node_modules'), { recursive: true });
      // Transformers.js 3 carries a copy of the wasm in its own package. Nothing loads it.
      const binaries = files.filter((path) =>
        /(ort-wasm|onnxruntime)[^/]*\.(wasm|node|so)/.test(path),
      );
      expect(
        binaries.filter((path) => !path.startsWith('@huggingface/transformers/dist/')),
      ).toEqual([]);
    });

    test('in Node', () => expectEmbedding(run(app, process.execPath, 'node.mjs', MODELS, TEXT)));

    test('built with Vite', async () => {
      run(app, join(ROOT, 'node_modules/.bin/vite'), 'build');
      await expectPage(await serve([join(app, 'dist'), join(MODELS, '..')]));
    });

    test('under the Vite dev server', async () => {
      mkdirSync(join(app, 'public'));
      symlinkSync(MODELS, join(app, 'public/models'));
      await expectPage(await startVite(app));
    });
  });
});
