// Installs the package as users do, in empty folders outside the checkout.

const { cpSync, mkdirSync, writeFileSync } = require('node:fs');
const { join } = require('node:path');

const { COUNTER } = require('./counter.cjs');
const { ROOT, scratchFolder } = require('./folders.cjs');
const { gguf } = require('./gguf.cjs');
const { tinyModel } = require('./tiny-models.cjs');
const { packInto, run } = require('./user-shell.cjs');

const SLOW = 30 * 60_000;
const scratch = scratchFolder();

/** Runs one of the checkout's tools. */
const tool = (cwd, name, ...args) => run(cwd, join(ROOT, 'node_modules/.bin', name), ...args);

const pack = (...flags) => packInto(scratch, ROOT, ...flags);

function install(name, ...args) {
  const folder = join(scratch, name);
  mkdirSync(folder);
  writeFileSync(join(folder, 'package.json'), '{}');
  run(folder, 'npm', 'install', '--prefer-offline', '--no-audit', ...args);
  return folder;
}

/** A copy of tests/package/app with these packages. With no scripts, nothing can be compiled. */
function installApp(...packages) {
  const app = install('from tarball', '--ignore-scripts', ...packages);
  cpSync(join(ROOT, 'tests/package/app'), app, { recursive: true });
  mkdirSync(join(app, 'public'));
  writeFileSync(join(app, 'public/counter.onnx'), COUNTER);
  writeFileSync(join(app, 'public/tiny.gguf'), gguf(tinyModel()));
  cpSync(join(ROOT, 'tests/fixtures/marian/merged'), join(app, 'public/marian'), {
    recursive: true,
  });
  return app;
}

module.exports = { install, installApp, pack, scratch, SLOW, tool };
