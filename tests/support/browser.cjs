// A static server on the loopback address, and the system's Chromium.

const { createReadStream, existsSync, statSync } = require('node:fs');
const { createServer } = require('node:http');
const { delimiter, extname, join } = require('node:path');

const { chromium } = require('playwright-core');

const { listen } = require('./loopback.cjs');

const TYPES = {
  '.html': 'text/html',
  '.js': 'text/javascript',
  '.mjs': 'text/javascript',
  '.css': 'text/css',
  '.wasm': 'application/wasm',
};

const ISOLATION = {
  'Cross-Origin-Opener-Policy': 'same-origin',
  'Cross-Origin-Embedder-Policy': 'require-corp',
};

const STRICT_CSP = { 'Content-Security-Policy': "script-src 'self' 'wasm-unsafe-eval'" };

/** Serves the first of `folders` that has the path. `refuse(request)` can force a 404. */
async function serve(folders, { headers = {}, refuse = () => false } = {}) {
  const server = createServer((request, response) => {
    const path = new URL(request.url, 'http://localhost').pathname.replace(/\/$/, '/index.html');
    const file = folders
      .map((folder) => join(folder, path))
      .find((name) => existsSync(name) && statSync(name).isFile());
    if (!file || refuse(request)) return response.writeHead(404, headers).end();
    const type = TYPES[extname(file)] ?? 'application/octet-stream';
    response.writeHead(200, {
      'Content-Type': type,
      'Content-Length': statSync(file).size,
      ...headers,
    });
    return createReadStream(file).pipe(response);
  });
  const { url, close } = await listen(server);
  return { url: `${url}/`, close };
}

/** The path in an environment variable, or else the first of `names` on PATH. */
function findProgram(variable, ...names) {
  const path =
    process.env[variable] ??
    process.env.PATH.split(delimiter)
      .flatMap((folder) => names.map((name) => join(folder, name)))
      .find(existsSync);
  if (!path)
    throw new Error(`${names[0]} is not on PATH; install it, or set ${variable} to its path.`);
  return path;
}

function launchChromium() {
  const executablePath = findProgram('CHROMIUM', 'chromium', 'chromium-browser', 'google-chrome');
  return chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
}

module.exports = { findProgram, ISOLATION, launchChromium, serve, STRICT_CSP };
