const { execFile, spawnSync } = require('node:child_process');
const { mkdtempSync, rmSync } = require('node:fs');
const { tmpdir } = require('node:os');
const { join } = require('node:path');

const { serveHub } = require('./hub.cjs');

const EXAMPLES = join(__dirname, '../../examples');

/** Runs an example as its user would, on this Node. Gives `{ status, stdout, stderr }`. */
function runExample(name, ...args) {
  const options = { encoding: 'utf8', timeout: 170_000 };
  return spawnSync(process.execPath, [join(EXAMPLES, name, 'main.mjs'), ...args], options);
}

/** Like `runExample`, with an empty cache and a hub that serves `files`. `input` is piped in. */
async function runWithHub(files, name, args, { cwd, input } = {}) {
  const hub = await serveHub(files);
  const cache = mkdtempSync(join(tmpdir(), 'fourlane-'));
  const env = { ...process.env, FOURLANE_CACHE: cache, HF_ENDPOINT: hub.url, HF_TOKEN: '' };
  const result = await new Promise((resolve) => {
    const child = execFile(
      process.execPath,
      [join(EXAMPLES, name, 'main.mjs'), ...args],
      { cwd, env, timeout: 170_000 },
      (_, stdout, stderr) => resolve({ status: child.exitCode, stdout, stderr }),
    );
    child.stdin.end(input);
  });
  await hub.close();
  rmSync(cache, { recursive: true });
  return result;
}

/** The numbers that a global pattern captures. */
function figures(text, pattern) {
  return Array.from(text.matchAll(pattern), (match) => Number(match[1]));
}

module.exports = { EXAMPLES, figures, runExample, runWithHub };
