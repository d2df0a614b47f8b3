// Gives each test of the calling file an empty cache, no hub settings, and servers that end with it.

const { createHash } = require('node:crypto');
const { mkdtempSync } = require('node:fs');
const { join } = require('node:path');

const { serveFile } = require('./file-server.cjs');
const { scratchFolder } = require('./folders.cjs');

const root = scratchFolder();
const servers = [];
beforeEach(() => {
  process.env.FOURLANE_CACHE = mkdtempSync(join(root, 'cache-'));
  delete process.env.HF_TOKEN;
  delete process.env.HF_ENDPOINT;
});
afterEach(() => Promise.all(servers.splice(0).map((server) => server.close())));

async function start(body, settings) {
  const server = await serveFile(body, settings);
  servers.push(server);
  return server;
}

const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex');

module.exports = { sha256, start };
