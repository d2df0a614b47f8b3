const { mkdtempSync, rmSync } = require('node:fs');
const { tmpdir } = require('node:os');
const { join } = require('node:path');

/** The checkout. */
const ROOT = join(__dirname, '../..');

/** An empty folder that lasts for the calling file's tests. Call it outside any test or hook. */
function scratchFolder(prefix = 'fourlane-') {
  const folder = mkdtempSync(join(tmpdir(), prefix));
  afterAll(() => rmSync(folder, { recursive: true }));
  return folder;
}

module.exports = { ROOT, scratchFolder };
