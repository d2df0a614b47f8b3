// The real model. Tests that need it are skipped unless it has been downloaded, and fail in CI.

const { execFileSync } = require('node:child_process');
const { existsSync } = require('node:fs');
const { join } = require('node:path');

const { ROOT } = require('./folders.cjs');

const printFolder =
  "import('./js/scripts/cache.mjs').then((m) => console.log(m.cachePath('models/Xenova/all-MiniLM-L6-v2')))";
const MODEL_FOLDER = execFileSync(process.execPath, ['-e', printFolder], {
  cwd: ROOT,
  encoding: 'utf8',
}).trim();
const MODEL_PATH = join(MODEL_FOLDER, 'onnx/model.onnx');

function describeWithModel(name, body) {
  if (existsSync(MODEL_PATH) || process.env.FOURLANE_REQUIRE_MODELS) return describe(name, body);
  process.stderr.write(
    `Skipped "${name}": it needs a download, which \`npm run models -- minilm\` makes.\n`,
  );
  return describe.skip(name, body);
}

module.exports = { describeWithModel, MODEL_FOLDER, MODEL_PATH };
