// The core tests on the tarball, in each browser and runtime. Pages are plain module scripts.

const { writeFileSync } = require('node:fs');
const { join } = require('node:path');

const { ids, logits, stride } = require('../fixtures/decoders/expected.json');
const {
  CONTEXT_LENGTH,
  FLOAT_MODELS,
  QUANTIZED_MODELS,
} = require('../fixtures/decoders/models.cjs');
const { CASES: GRAPHS } = require('../parity/cases.cjs');
const { ISOLATION, launchChromium, serve, STRICT_CSP } = require('../support/browser.cjs');
const { encode } = require('../support/core-checks.cjs');
const { COUNTER } = require('../support/counter.cjs');
const { runElsewhere } = require('../support/elsewhere.cjs');
const { gguf } = require('../support/gguf.cjs');
const { CASES: OPS } = require('../support/op-table.cjs');
const { inFirefox, inWebKit } = require('../support/other-browsers.cjs');
const { installApp, pack, SLOW, tool } = require('../support/tarball.cjs');
const { tinyModel } = require('../support/tiny-models.cjs');
const { TRANSFORMERS } = require('../support/transformers.cjs');
const { run } = require('../support/user-shell.cjs');

const PAGE = `import * as fl from './node_modules/fourlane/dist/web.mjs';
import * as text from './node_modules/fourlane/dist/text.mjs';
import core from './core.mjs';
globalThis.outcome = fetch('fixtures.json')
  .then(async (response) => core.runCoreChecks(fl, text, await response.text()))
  .catch(String);`;

const PROGRAM = `import { readFileSync } from 'node:fs';
import * as fl from 'fourlane';
import * as text from 'fourlane/text';
import core from './core.mjs';
const fixtures = readFileSync('fixtures.json', 'utf8');
console.log(JSON.stringify(await core.runCoreChecks(fl, text, fixtures)));`;

/** Every weight format, since hosts differ in their relaxed dot product. */
const DECODERS = Object.entries({ llama: FLOAT_MODELS.llama, ...QUANTIZED_MODELS }).map(
  ([name, [architecture, options]]) => ({
    name,
    bytes: gguf(tinyModel(architecture, options)),
    contextLength: CONTEXT_LENGTH,
    logits: logits[name],
    isQuantized: name in QUANTIZED_MODELS,
  }),
);

let app, server, success;
beforeAll(async () => {
  app = installApp(pack('--ignore-scripts'), 'bun@1.5.0', 'deno@2.9.6');
  const answers = runElsewhere('ort', GRAPHS);
  const models = [...TRANSFORMERS, ...GRAPHS.map((item, i) => ({ ...item, outputs: answers[i] }))];
  const files = {
    'fixtures.json': encode({
      counter: COUNTER,
      models,
      decoders: { ids, stride, files: DECODERS },
    }),
    'index.html': '<!doctype html><script type="module" src="page.mjs"></script>',
    'page.mjs': PAGE,
    'program.mjs': PROGRAM,
  };
  for (const [name, text] of Object.entries(files)) writeFileSync(join(app, name), text);
  const checks = join(__dirname, '../support/core-checks.cjs');
  tool(app, 'esbuild', checks, '--bundle', '--format=esm', '--outfile=core.mjs');
  server = await serve([app], { headers: { ...ISOLATION, ...STRICT_CSP } });

  const ofModels = {
    models: { count: models.length, problems: [] },
    decoders: { count: DECODERS.length, problems: [] },
    interrupted: ['TimeoutError', 'dtype_mismatch', 3],
  };
  success = {
    threadsReason: 'set by the threads option',
    threads: 2,
    ops: { count: OPS.length, problems: [] },
    onThread: ofModels,
    inWorker: ofModels,
    afterShutdown: 2,
  };
}, SLOW);
afterAll(() => server.close());

async function inChromium(url) {
  const browser = await launchChromium();
  try {
    const page = await browser.newPage();
    await page.goto(url);
    return await page.evaluate('globalThis.outcome');
  } finally {
    await browser.close();
  }
}

const runProgram = (...command) => JSON.parse(run(app, ...command, 'program.mjs'));

test.each([
  ['Chromium', inChromium, 'relaxed'],
  ['Firefox', inFirefox, 'relaxed'],
  ['WebKitGTK', inWebKit, 'simd128'],
])('%s', async (_, open, build) => {
  expect(await open(server.url)).toEqual({ ...success, build });
});

test('Node, as an ES module', () => {
  expect(runProgram(process.execPath)).toMatchObject(success);
});

test('Bun', () => {
  run(join(app, 'node_modules/bun'), process.execPath, 'install.js');
  expect(runProgram('node_modules/.bin/bun')).toEqual({ ...success, build: 'relaxed' });
});

test('Deno', () => {
  const report = runProgram('node_modules/.bin/deno', 'run', '--allow-read');
  expect(report).toEqual({ ...success, build: 'relaxed' });
});
