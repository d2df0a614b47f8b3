const { execFileSync } = require('node:child_process');

/** As from a user's shell: without what npm and Jest have put in the environment. */
const USER_ENV = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^(npm_|JEST_|NODE_ENV|INIT_CWD)/.test(name)),
  ),
  // The tools under test are not to call home.
  NEXT_TELEMETRY_DISABLED: '1',
  DENO_NO_UPDATE_CHECK: '1',
  DO_NOT_TRACK: '1',
};

const run = (cwd, program, ...args) =>
  execFileSync(program, args, { cwd, env: USER_ENV, encoding: 'utf8', stdio: 'pipe' });

module.exports = { run, USER_ENV };
