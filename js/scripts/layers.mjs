// Checks that the engine and the package import only downwards, and that no files form a cycle.
// An argument names another checkout.

import { readdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';

import { build } from 'esbuild';

import { ROOT } from './shell.mjs';

/** Each folder or file may include only those before it. */
const CPP_LAYERS = [
  'core',
  'simd',
  'kernels',
  'tensor',
  'ops',
  'autograd',
  'graph',
  'formats',
  'generate',
  'fourlane.h',
];

/** The same for js/src. Imports of types alone do not count, since they leave no code. */
const JS_LAYERS = [
  // What needs no engine.
  'kinds.ts',
  'turns.ts',
  'using.ts',
  'printable.ts',
  'table.ts',
  'errors.ts',
  'dtype.ts',
  'platform',
  'net',
  'cache',
  // The main entry point.
  'runtime',
  'memory',
  'tensor',
  'ops',
  'transforms',
  'io',
  'model',
  'shared',
  'index.ts',
  'entry',
  // What is built on it.
  'training',
  'nn',
  'optim',
  'ort',
  'text',
  'cli',
];

/** @typedef {Map<string, string[]>} Imports What each file imports, by paths within its tree. */

/**
 * @param {string} folder
 * @param {RegExp} pattern
 */
function filesIn(folder, pattern) {
  return readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter((file) =>
    pattern.test(file),
  );
}

/**
 * @param {string} folder
 * @returns {Imports}
 */
function cppImports(folder) {
  return new Map(
    filesIn(folder, /\.(h|cpp)$/).map((file) => [
      file,
      Array.from(
        readFileSync(join(folder, file), 'utf8').matchAll(/^#include "(.+)"/gm),
        ([, header]) => header,
      ),
    ]),
  );
}

/**
 * @param {string} folder
 * @returns {Promise<Imports>}
 */
async function jsImports(folder) {
  const { metafile } = await build({
    absWorkingDir: folder,
    entryPoints: filesIn(folder, /(?<!\.d)\.(ts|mjs)$/),
    bundle: true,
    splitting: true,
    format: 'esm',
    packages: 'external',
    outdir: '.unused',
    write: false,
    metafile: true,
    logLevel: 'error',
  });
  return new Map(
    Object.entries(metafile.inputs).map(([file, { imports }]) => [
      file,
      imports.filter(({ external }) => !external).map(({ path }) => path),
    ]),
  );
}

/**
 * @param {Imports} imports
 * @param {string[]} layers
 */
function upwardImports(imports, layers) {
  /** @param {string} path */
  const layerOf = (path) => layers.indexOf(path.split('/')[0]);
  return [...imports].flatMap(([file, targets]) =>
    layerOf(file) < 0
      ? [`${file} is in no layer; give it one in js/scripts/layers.mjs`]
      : targets
          .filter((target) => layerOf(target) < 0 || layerOf(target) > layerOf(file))
          .map((target) => `${file} imports ${target}, which is not in its layer or below`),
  );
}

/** @param {Imports} imports */
function cycles(imports) {
  /** @type {Set<string>} */
  const seen = new Set();
  /** @type {(file: string, trail: string[]) => string[]} */
  const visit = (file, trail) => {
    if (trail.includes(file))
      return [`a cycle: ${[...trail.slice(trail.indexOf(file)), file].join(' > ')}`];
    if (seen.has(file)) return [];
    seen.add(file);
    return (imports.get(file) ?? []).flatMap((target) => visit(target, [...trail, file]));
  };
  return [...imports.keys()].flatMap((file) => visit(file, []));
}

const root = resolve(process.argv.at(2) ?? ROOT);
const trees = [
  { name: 'cpp', layers: CPP_LAYERS, imports: cppImports(join(root, 'cpp')) },
  { name: 'js/src', layers: JS_LAYERS, imports: await jsImports(join(root, 'js/src')) },
];
for (const { name, layers, imports } of trees) {
  for (const fault of [...upwardImports(imports, layers), ...cycles(imports)]) {
    console.error(`${name}: ${fault}`);
    process.exitCode = 1;
  }
}
