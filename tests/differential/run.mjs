// Usage: npm run test:differential -- [programs|graphs|all] [how many of each] [first seed]
// It builds a native runner, unless FOURLANE_PARITY_RUNNERS names some.

import { randomInt } from 'node:crypto';
import { availableParallelism } from 'node:os';

import { run } from '../../js/scripts/shell.mjs';
import { nodeWithRelaxedSimd } from '../../js/scripts/toolchain.mjs';

const KINDS = ['programs', 'graphs'];
const [target = 'all', count = '5000', seed = String(randomInt(1e9))] = process.argv.slice(2);
const kinds = KINDS.filter((kind) => target === 'all' || target === kind);
if (kinds.length === 0 || !/^[1-9]\d* \d{1,9}$/.test(`${count} ${seed}`)) {
  console.error(`Usage: npm run test:differential -- [${KINDS.join('|')}|all] [count] [seed]`);
  process.exit(2);
}

if (!process.env.FOURLANE_PARITY_RUNNERS) {
  const jobs = String(availableParallelism());
  await run('cmake', ['-B', 'build/avx2', '-G', 'Ninja']);
  await run('cmake', ['--build', 'build/avx2', '--target', 'parity_runner', '--parallel', jobs], {
    stdio: 'inherit',
  });
  process.env.FOURLANE_PARITY_RUNNERS = 'build/avx2/tests/cpp/parity_runner';
}

const node = await nodeWithRelaxedSimd();
for (const kind of kinds) {
  await run(node, ['tests/differential/compare.cjs', kind, count, seed], {
    stdio: 'inherit',
  }).catch(() => (process.exitCode = 1));
}
