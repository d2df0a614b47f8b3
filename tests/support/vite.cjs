const { join } = require('node:path');

const { startServer } = require('./server-process.cjs');

const VITE = join(__dirname, '../../node_modules/vite/bin/vite.js');

/** Starts Vite's dev server on `root`. */
function startVite(root, program = VITE) {
  return startServer(root, [program, '--host', '127.0.0.1']);
}

module.exports = { startVite, VITE };
