const { execFileSync } = require('node:child_process');

/** As from a user's shell: without what npm and Jest have put in the environment. */
const USER_ENV = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^(npm_|JEST_|NODE_ENV|INIT_CWD)/.test(name)),
);

const run = (cwd, program, ...args) =>
  execFileSync(program, args, { cwd, env: USER_ENV, encoding: 'utf8', stdio: 'pipe' });

module.exports = { run };
