const { spawnSync } = require('node:child_process');
const { join } = require('node:path');

const EXAMPLES = join(__dirname, '../../examples');

/** Runs an example as its user would, on this Node. Gives `{ status, stdout, stderr }`. */
function runExample(name, ...args) {
  const options = { encoding: 'utf8', timeout: 170_000 };
  return spawnSync(process.execPath, [join(EXAMPLES, name, 'main.mjs'), ...args], options);
}

/** The numbers that a global pattern captures. */
function figures(text, pattern) {
  return Array.from(text.matchAll(pattern), (match) => Number(match[1]));
}

module.exports = { EXAMPLES, figures, runExample };
