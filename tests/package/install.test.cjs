// Installs the package as users do, in empty folders outside the checkout.

const {
  copyFileSync,
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  rmSync,
  writeFileSync,
} = require('node:fs');
const { tmpdir } = require('node:os');
const { join } = require('node:path');
const { pathToFileURL } = require('node:url');

const { ISOLATION, launchChromium, serve } = require('../support/browser.cjs');
const { COUNTER } = require('../support/counter.cjs');
const { describeWithModel, ROOT } = require('../support/minilm.cjs');
const { run } = require('../support/user-shell.cjs');
const { startVite } = require('../support/vite.cjs');

const SLOW = 30 * 60_000;
const scratch = mkdtempSync(join(tmpdir(), 'fourlane-'));
afterAll(() => rmSync(scratch, { recursive: true }));

const tool = (cwd, name, ...args) => run(cwd, join(ROOT, 'node_modules/.bin', name), ...args);

function install(name, specifier, ...flags) {
  const folder = join(scratch, name);
  mkdirSync(folder);
  writeFileSync(join(folder, 'package.json'), '{}');
  run(folder, 'npm', 'install', '--prefer-offline', ...flags, specifier);
  return folder;
}

function searchesFrom(folder) {
  describeWithModel('the search', () => {
    test('runs', () => {
      writeFileSync(join(folder(), 'notes.txt'), 'Water the ferns.\nRenew the passport.\n');
      const output = run(
        folder(),
        process.execPath,
        'node_modules/fourlane/examples/search/main.mjs',
        'travel documents',
        'notes.txt',
      );
      expect(output).toMatch(/documents\n\n +[\d.]+ {2}Renew the passport\./);
    });
  });
}

describe('from the tarball', () => {
  let tarball, app;
  beforeAll(() => {
    tarball = join(
      scratch,
      run(ROOT, 'npm', 'pack', '--pack-destination', scratch).trim().split('\n').at(-1),
    );
    // With no scripts, nothing can be compiled.
    app = install('from tarball', tarball, '--ignore-scripts');
    cpSync(join(__dirname, 'app'), app, { recursive: true });
    mkdirSync(join(app, 'public'));
    writeFileSync(join(app, 'public/counter.onnx'), COUNTER);
  }, SLOW);

  searchesFrom(() => app);

  test('publint and arethetypeswrong find nothing', () => {
    expect(tool(app, 'publint', '--strict', tarball)).toMatch(/All good/);
    expect(tool(app, 'attw', tarball)).toMatch(/No problems found/);
  });

  test('its types check, for import and for require', () => {
    copyFileSync(join(app, 'typed.mts'), join(app, 'typed.cts'));
    expect(
      tool(
        app,
        'tsc',
        '--noEmit',
        '--strict',
        '--module',
        'nodenext',
        '--target',
        'es2022',
        'typed.mts',
        'typed.cts',
      ),
    ).toBe('');
  });

  test("a user's Jest loads it with no configuration", () => {
    expect(JSON.parse(tool(app, 'jest', '--json'))).toMatchObject({
      numPassedTests: 2,
      success: true,
    });
  });

  describe('in Chromium', () => {
    let browser;
    beforeAll(async () => (browser = await launchChromium()));
    afterAll(() => browser.close());

    async function expectPage({ url, close }, threads) {
      try {
        const page = await browser.newPage();
        await page.goto(url);
        expect(await page.locator('output').textContent()).toBe(`y=6 weight=2 threads=${threads}`);
      } finally {
        await close();
      }
    }

    test('under the Vite dev server', async () => expectPage(await startVite(app), 1));

    test.each([
      ['Vite', 'vite', ['build', '--outDir', 'vite']],
      [
        'webpack',
        'webpack',
        [
          '--mode=production',
          '--entry=./main.mjs',
          '--output-path=webpack',
          '--output-filename=main.mjs',
        ],
      ],
    ])('built with %s, with and without isolation', async (_, name, args) => {
      tool(app, name, ...args);
      if (name === 'webpack')
        writeFileSync(
          join(app, name, 'index.html'),
          '<!doctype html><script defer src="main.mjs"></script>',
        );
      const folders = [join(app, name), join(app, 'public')];
      await expectPage(await serve(folders), 1);
      await expectPage(await serve(folders, { headers: ISOLATION }), 2);
    });
  });
});

describe('from git', () => {
  let app;
  beforeAll(() => {
    // A repository of the files as they are now, committed or not.
    const repository = join(scratch, 'repository');
    for (const file of run(
      ROOT,
      'git',
      'ls-files',
      '-z',
      '--cached',
      '--others',
      '--exclude-standard',
    ).split('\0')) {
      if (file && existsSync(join(ROOT, file))) cpSync(join(ROOT, file), join(repository, file));
    }
    run(repository, 'git', 'init');
    run(repository, 'git', 'add', '.');
    run(
      repository,
      'git',
      '-c',
      'user.name=test',
      '-c',
      'user.email=test@example.com',
      'commit',
      '-m',
      'Snapshot',
    );
    app = install('from git', `git+${pathToFileURL(repository)}`, '--allow-git=root');
  }, SLOW);

  searchesFrom(() => app);

  test('it builds for the web too', () => {
    expect(existsSync(join(app, 'node_modules/fourlane/dist/wasm/relaxed-threads.js'))).toBe(true);
  });
});
