const { spawn } = require('node:child_process');
const { join } = require('node:path');

const VITE = join(__dirname, '../../node_modules/vite/bin/vite.js');

/** Starts Vite's dev server on `root`. */
function startVite(root) {
  const args = [VITE, '--host', '127.0.0.1'];
  const vite = spawn(process.execPath, args, {
    cwd: root,
    env: { ...process.env, NO_COLOR: '1' },
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  return new Promise((resolve, reject) => {
    vite.on('exit', (code) => reject(new Error(`Vite exited with ${code}`)));
    vite.stdout.on('data', (text) => {
      const url = /http:\S+/.exec(text)?.[0];
      if (url) resolve({ url, close: () => vite.kill() });
    });
  });
}

module.exports = { startVite, VITE };
