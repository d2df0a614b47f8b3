// Runs every linter and the type checker. With --fix, it formats the code instead.

import { existsSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';

import { cachePath } from './cache.mjs';
import { ROOT, run, runInParallel } from './shell.mjs';
import { dependenciesOf, hash, readSource } from './sources.mjs';
import { condaPackage, emscripten } from './toolchain.mjs';

const files = (await run('git', ['ls-files', '--cached', '--others', '--exclude-standard']))
  .split('\n')
  .filter((file) => /\.(h|cpp)$/.test(file) && existsSync(join(ROOT, file)));
const clang = join(await condaPackage('clang-tools', '21', ['clang=21']), 'bin');
const ruff = join(await condaPackage('ruff', '0.16'), 'bin', 'ruff');

// conda-forge's clang does not look for the system's C++ library by itself.
const nativeTarget = [
  `--target=${(await run('g++', ['-dumpmachine'])).trim()}`,
  '--gcc-toolchain=/usr',
  ...(process.arch === 'x64' ? ['-mavx2', '-mfma'] : []),
];

/** @param {string} name */
const npmTool = (name) => join(ROOT, 'node_modules', '.bin', name);

/**
 * A pass is remembered, by all that went into it, beside the build's objects.
 * @param {string} file
 */
async function tidy(file) {
  const inputs = ['.clang-tidy', 'js/scripts/lint.mjs', ...dependenciesOf(file)];
  const passed = cachePath('build', `${hash([file, ...inputs.map(readSource)])}.tidy`);
  if (existsSync(passed)) return;
  const isWasmOnly = file.startsWith('bindings/') || file === 'tests/bench/limit.cpp';
  let target = nativeTarget;
  if (isWasmOnly) {
    const { path, env } = await emscripten();
    target = (await run(path, ['--cflags', '-msimd128', '-fwasm-exceptions'], { env }))
      .trim()
      .split(/\s+/);
    target.push('-Qunused-arguments');
  }
  await run(join(clang, 'clang-tidy'), [
    '--quiet',
    file,
    '--',
    '-std=c++20',
    '-Icpp',
    '-DFIXTURES=""',
    ...target,
  ]);
  await mkdir(cachePath('build'), { recursive: true });
  await writeFile(passed, '');
}

/** @type {(() => Promise<unknown>)[]} */
const jobs = process.argv.includes('--fix')
  ? [
      () => run(join(clang, 'clang-format'), ['-i', ...files]),
      () => run(npmTool('prettier'), ['--write', '.']),
      () => run(ruff, ['format', '--no-cache', 'tests']),
    ]
  : [
      () => run(join(clang, 'clang-format'), ['--dry-run', '--Werror', ...files]),
      () => run(npmTool('prettier'), ['--check', '.']),
      () => run(ruff, ['format', '--no-cache', '--check', 'tests']),
      () => run(ruff, ['check', '--no-cache', 'tests']),
      () => run(npmTool('tsc'), ['--project', 'js/tsconfig.json']),
      () => run(npmTool('eslint'), ['--config', 'js/eslint.config.mjs', '--max-warnings=0']),
      () => run(process.execPath, ['js/scripts/layers.mjs']),
      ...files.filter((file) => file.endsWith('.cpp')).map((file) => () => tidy(file)),
    ];

await runInParallel(
  jobs.map(
    (job) => () =>
      job().catch((/** @type {unknown} */ error) => {
        console.error(error instanceof Error ? error.message : error);
        process.exitCode = 1;
      }),
  ),
);
