const { execFileSync } = require('node:child_process');

const { ROOT } = require('./folders.cjs');

/** Runs the body of an async function in a new Node, with `fl` imported, and gives its result. The script must exit by itself. */
function runScript(body, flags = []) {
  const source = `import * as fl from 'fourlane'; console.log(JSON.stringify(await (async () => { ${body} })()));`;
  const options = { cwd: ROOT, encoding: 'utf8', timeout: 100_000 };
  return JSON.parse(
    execFileSync(process.execPath, [...flags, '--input-type=module', '-e', source], options),
  );
}

module.exports = { runScript };
