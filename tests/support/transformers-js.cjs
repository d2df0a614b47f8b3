// Installs unmodified Transformers.js in an empty folder: on ONNX Runtime, or on Fourlane.

const { cpSync, mkdirSync, writeFileSync } = require('node:fs');
const { join } = require('node:path');

const { ROOT } = require('./folders.cjs');
const { packInto, run } = require('./user-shell.cjs');

const VERSIONS = ['3.8.1', '4.3.2'];

const pack = (folder, scratch) => `file:${packInto(scratch, folder)}`;

/** Packs the shim, and Fourlane with the builds that dist/ has. Gives what an app needs to use them. */
function packFourlane(scratch) {
  const copy = join(scratch, 'fourlane');
  cpSync(join(ROOT, 'dist'), join(copy, 'dist'), { recursive: true });
  writeFileSync(
    join(copy, 'package.json'),
    JSON.stringify({ ...require('../../package.json'), scripts: {} }),
  );
  const shim = pack(join(ROOT, 'js/ort-shim'), scratch);
  return {
    dependencies: { fourlane: pack(copy, scratch) },
    overrides: { 'onnxruntime-web': shim, 'onnxruntime-node': shim },
  };
}

function installTransformers(folder, version, { dependencies, overrides } = {}) {
  mkdirSync(folder);
  const manifest = {
    dependencies: { '@huggingface/transformers': version, ...dependencies },
    overrides,
  };
  writeFileSync(join(folder, 'package.json'), JSON.stringify(manifest));
  run(folder, 'npm', 'install', '--prefer-offline', '--ignore-scripts', '--no-audit');
  return folder;
}

module.exports = { installTransformers, packFourlane, VERSIONS };
