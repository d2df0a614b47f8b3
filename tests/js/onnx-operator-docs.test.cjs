const { spawnSync } = require('node:child_process');
const { join } = require('node:path');

test('docs/operators.md lists the operators that the code has', () => {
  const script = join(__dirname, '../../js/scripts/operator-table.mjs');
  const { status, stderr } = spawnSync(process.execPath, [script, '--check'], { encoding: 'utf8' });
  expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
});
