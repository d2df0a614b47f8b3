// Usage: npm run fuzz -- [onnx|gguf|safetensors|npy|all] [seconds each] [libFuzzer's flags...]
// The corpus grows from run to run in build/fuzz/corpus. A file that fails goes to build/fuzz/findings.

import { createHash } from 'node:crypto';
import { mkdir, writeFile } from 'node:fs/promises';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';

import { ROOT, run } from '../../js/scripts/shell.mjs';
import { condaPackage } from '../../js/scripts/toolchain.mjs';
import { SEEDS } from './seeds.cjs';

const [target = 'all', seconds = '600', ...flags] = process.argv.slice(2);
const formats = Object.keys(SEEDS).filter((format) => target === 'all' || target === format);
if (formats.length === 0 || !/^[1-9]\d*$/.test(seconds)) {
  console.error(`Usage: npm run fuzz -- [${Object.keys(SEEDS).join('|')}|all] [seconds]`);
  process.exit(2);
}

const folder = join(ROOT, 'build/fuzz');
const bin = join(await condaPackage('clangxx', '21', ['compiler-rt=21', 'llvm-tools=21']), 'bin');
const settings = ['-DCMAKE_BUILD_TYPE=None', `-DCMAKE_CXX_COMPILER=${join(bin, 'clang++')}`];
await run('cmake', ['-S', 'tests/fuzz', '-B', folder, '-G', 'Ninja', ...settings]);
const jobs = process.env.CMAKE_BUILD_PARALLEL_LEVEL ?? String(availableParallelism());
await run('cmake', ['--build', folder, '--parallel', jobs], { stdio: 'inherit' });
await mkdir(join(folder, 'findings'), { recursive: true });

for (const format of formats) {
  const corpus = join(folder, 'corpus', format);
  await mkdir(corpus, { recursive: true });
  for (const seed of SEEDS[format]())
    await writeFile(join(corpus, createHash('sha1').update(seed).digest('hex')), seed);
  const options = [
    `-max_total_time=${seconds}`,
    `-artifact_prefix=${join(folder, 'findings', format)}-`,
    '-timeout=60',
    // The sanitizer makes a large allocation fail, and the engine must survive that.
    `-malloc_limit_mb=${2 ** 31 - 1}`,
    '-len_control=0',
    '-print_final_stats=1',
  ];
  await run(join(folder, 'fuzzer'), [...options, ...flags, corpus], {
    stdio: 'inherit',
    env: {
      ...process.env,
      FOURLANE_FUZZ_FORMAT: format,
      ASAN_SYMBOLIZER_PATH: join(bin, 'llvm-symbolizer'),
    },
  }).catch(() => process.exit(1));
}
