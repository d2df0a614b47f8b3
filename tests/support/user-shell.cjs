const { execFileSync } = require('node:child_process');
const { join } = require('node:path');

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

/** Packs the package in `folder`, and gives the path of the tarball. */
function packInto(destination, folder, ...flags) {
  const output = run(folder, 'npm', 'pack', '--pack-destination', destination, ...flags);
  return join(destination, output.trim().split('\n').at(-1));
}

module.exports = { packInto, run, USER_ENV };
