// For `node --require`: the process kills itself at its DIE_AT-th step of changing a file, from 0.
// A write gets halfway first.

const fs = require('node:fs/promises');

let left = Number(process.env.DIE_AT);

function countCalls(target, name, beforeDying) {
  const original = target[name].bind(target);
  target[name] = async (...args) => {
    if (left-- === 0) {
      await beforeDying?.(original, ...args);
      process.kill(process.pid, 'SIGKILL');
    }
    return original(...args);
  };
}

for (const name of ['mkdir', 'rename', 'rm']) countCalls(fs, name);

const { open } = fs;
fs.open = async (...args) => {
  const file = await open(...args);
  countCalls(file, 'writeFile', (write, bytes) => write(bytes.subarray(0, bytes.length / 2)));
  return file;
};
