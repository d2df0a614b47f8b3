const { spawn } = require('node:child_process');
const { createServer } = require('node:http');

const { listen } = require('./loopback.cjs');
const { USER_ENV } = require('./user-shell.cjs');

/** Starts a Node program that serves something, and gives the first address that it prints. */
function startServer(cwd, args, env = {}) {
  const server = spawn(process.execPath, args, {
    cwd,
    env: { ...USER_ENV, NO_COLOR: '1', ...env },
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  const ended = new Promise((resolve) => server.on('exit', resolve));
  return new Promise((resolve, reject) => {
    ended.then((code) => reject(new Error(`${args[0]} exited with ${code}`)));
    server.stdout.on('data', (text) => {
      const url = /http:\S+/.exec(text)?.[0];
      if (url) resolve({ url, close: () => server.kill() && ended });
    });
  });
}

/** For a server that cannot choose its own. */
async function freePort() {
  const { port, close } = await listen(createServer());
  await close();
  return port;
}

module.exports = { freePort, startServer };
