// The package as users install it: from the tarball, and from git.

const { copyFileSync, cpSync, existsSync, writeFileSync } = require('node:fs');
const { join } = require('node:path');
const { pathToFileURL } = require('node:url');

const { ROOT } = require('../support/folders.cjs');
const { describeWithModel } = require('../support/minilm.cjs');
const { install, installApp, pack, scratch, SLOW, tool } = require('../support/tarball.cjs');
const { run } = require('../support/user-shell.cjs');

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
    tarball = pack();
    app = installApp(tarball);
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
      numPassedTests: 3,
      success: true,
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
