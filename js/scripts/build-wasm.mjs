// Compiles the engine to wasm. Objects and links are kept in the user's cache folder under a hash
// of all that goes into them, so a second checkout, or npm's second `prepare`, costs nothing.

import { randomUUID } from 'node:crypto';
import { readdirSync } from 'node:fs';
import { mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';

import { CachedJobs, removeUnusedEntries } from './build-cache.mjs';
import { cachePath } from './cache.mjs';
import { ROOT, run, VERSION } from './shell.mjs';
import { dependenciesOf, hash, readSource } from './sources.mjs';
import { emscripten } from './toolchain.mjs';

export const BUILDS = ['simd128', 'simd128-threads', 'relaxed', 'relaxed-threads'];

const COMMON_FLAGS = ['-msimd128', '-fwasm-exceptions', '-Wno-version-check'];
const COMPILE_FLAGS = [
  '-std=c++20',
  '-Icpp',
  '-DNDEBUG',
  '-ffp-contract=off',
  '-fwrapv',
  '-Wall',
  '-Wextra',
  '-Werror',
];
const LINK_FLAGS = [
  '-O3',
  '-lembind',
  '-sEMBIND_AOT',
  '-sDYNAMIC_EXECUTION=0',
  '-sMODULARIZE',
  '-sFILESYSTEM=0',
  '-sIMPORTED_MEMORY',
  '-sALLOW_MEMORY_GROWTH',
  '-sMAXIMUM_MEMORY=4GB',
  '-sINITIAL_MEMORY=4MB',
  '-sSTACK_SIZE=1MB',
  '-sEXPORTED_RUNTIME_METHODS=wasmMemory',
  '-sINCOMING_MODULE_JS_API=instantiateWasm,printErr,wasmMemory',
  // Functions of like names are alike, and compress better side by side. The map keeps the names that long.
  '--emit-symbol-map',
  '-sBINARYEN_EXTRA_PASSES=--reorder-functions-by-name',
  '-Wno-pthreads-mem-growth',
  ...(process.env.FOURLANE_PROFILE ? ['--profiling-funcs'] : []),
];

/** One glue file cannot satisfy both bundlers and Jest, so each build is linked twice. */
const HOSTS = {
  node: { linked: 'cjs', shipped: 'cjs', flags: ['-sENVIRONMENT=node'] },
  web: { linked: 'mjs', shipped: 'js', flags: ['-sENVIRONMENT=web,worker', '-sEXPORT_ES6'] },
};

/** Parsing these takes two thirds of a typical file's time, so they are precompiled. */
const STANDARD_HEADERS = [
  'algorithm',
  'array',
  'atomic',
  'cmath',
  'deque',
  'list',
  'map',
  'memory',
  'optional',
  'span',
  'string',
  'vector',
];

/** The glue names the address of each vector constant, which only the wasm reads. */
const UNUSED_EXPORTS = /var (__ZN\w+)=Module\["\1"\]=[\de]+;/g;

/**
 * The optimisation level of a file, by how its path begins. The first match counts, and the rest
 * get -Os. A file that includes simd.h gets -O2 wherever it is.
 */
const LEVELS = {
  // The path of every op and every node.
  '-O2': [
    'cpp/core/',
    'cpp/kernels/',
    'cpp/tensor/',
    'cpp/ops/op.',
    'cpp/ops/rules.',
    'cpp/ops/elementwise.',
    'cpp/ops/selection.',
    'cpp/graph/execution.',
    'bindings/boundary.',
    'bindings/tensors.',
  ],
  // Code that runs once, at load, or that only hands work to other ops.
  '-Oz': [
    'cpp/formats/',
    'cpp/graph/',
    'cpp/generate/architecture.',
    'cpp/generate/decoder_loader.',
    'cpp/generate/translator',
    'cpp/ops/einsum.',
    'cpp/ops/fourier.',
    'cpp/ops/losses.',
    'cpp/ops/recurrent.',
    'cpp/ops/statistics.',
    'cpp/ops/stored_weights.',
    'bindings/',
  ],
};

/** @param {string} source */
function levelOf(source) {
  const match = Object.entries(LEVELS).find(([, starts]) =>
    starts.some((start) => source.startsWith(start)),
  );
  return match?.[0] ?? '-Os';
}

/**
 * Only vector code differs between SIMD128 and relaxed builds.
 * @param {string} source
 * @param {string[]} dependencies
 * @param {string} build
 */
function compileFlags(source, dependencies, build) {
  const isVector = dependencies.includes(join('cpp', 'simd', 'simd.h'));
  return [
    ...COMMON_FLAGS,
    ...COMPILE_FLAGS,
    isVector ? '-O2' : levelOf(source),
    ...(source.startsWith('cpp/kernels/')
      ? []
      : ['-fno-vectorize', '-fno-slp-vectorize', '-fno-unroll-loops']),
    ...(build.endsWith('threads') ? ['-pthread'] : []),
    ...(isVector && build.startsWith('relaxed') ? ['-mrelaxed-simd'] : []),
  ];
}

/**
 * The glue starts threads through the `Worker` that our loader gives it, and sets no global.
 * @param {string} glue
 * @param {keyof HOSTS} host
 */
function redirectWorkers(glue, host) {
  /** @type {[RegExp, string][]} */
  const edits = [
    [/new Worker\((new URL\(.*?\)|\w+),/g, 'new Module.Worker(null,'],
    // A wait that is pending would keep the memory from being collected. The glue then uses messages.
    [/typeof Atomics\.waitAsync==="function"/g, 'false'],
  ];
  if (host === 'node') edits.push([/global\.Worker=\w+\.Worker;/g, '']);
  return edits.reduce((text, [pattern, replacement]) => {
    if (!pattern.test(text))
      throw new Error(`The Emscripten glue no longer matches ${String(pattern)}`);
    return text.replace(pattern, replacement);
  }, glue);
}

/**
 * A custom section that tells `init` which build and version it has been given.
 * @param {string} build
 */
function stamp(build) {
  const name = 'fourlane';
  const content = Buffer.from(`${name}${build} ${VERSION}`);
  return Buffer.from([0, 1 + content.length, name.length, ...content]);
}

/** Emscripten, which is found or installed only if there is something to do. */
class Compiler {
  /** @type {ReturnType<typeof emscripten> | undefined} */
  toolchain;
  /** @type {Map<string, Promise<unknown>>} */
  headers = new Map();
  headerFolder = cachePath('build', randomUUID());

  /** @param {string[]} args */
  async run(args) {
    const { path, env } = await (this.toolchain ??= emscripten());
    await run(path, args, { env });
  }

  /**
   * @param {string[]} flags
   * @param {string} source
   * @param {string} object
   */
  async compile(flags, source, object) {
    const header = join(this.headerFolder, `${hash(flags)}.h`);
    if (!this.headers.has(header)) this.headers.set(header, this.precompile(flags, header));
    await this.headers.get(header);
    await this.run([...flags, '-include-pch', `${header}.pch`, '-c', source, '-o', object]);
  }

  /**
   * @param {string[]} flags
   * @param {string} header
   */
  async precompile(flags, header) {
    await mkdir(this.headerFolder, { recursive: true });
    await writeFile(header, STANDARD_HEADERS.map((name) => `#include <${name}>\n`).join(''));
    await this.run([
      ...flags,
      '-fpch-instantiate-templates',
      '-xc++-header',
      header,
      '-o',
      `${header}.pch`,
    ]);
  }

  removeHeaders() {
    return rm(this.headerFolder, { recursive: true, force: true });
  }
}

/**
 * Puts the wasm and glue of each build, for each host, in dist/wasm.
 * @param {string[]} builds
 * @param {(keyof HOSTS)[]} hosts
 */
export async function buildWasm(builds, hosts) {
  const compiler = new Compiler();
  const sources = ['cpp', 'bindings']
    .flatMap((folder) =>
      readdirSync(join(ROOT, folder), { recursive: true, encoding: 'utf8' }).map((file) =>
        join(folder, file),
      ),
    )
    .filter((file) => file.endsWith('.cpp'))
    .sort();

  const compiles = new CachedJobs();
  const links = new CachedJobs();
  const linked = builds.flatMap((build) => {
    const objects = sources.map((source) => {
      const dependencies = dependenciesOf(source);
      const flags = compileFlags(source, dependencies, build);
      const key = hash([...flags, source, ...dependencies.map(readSource)]);
      return compiles.add(`${key}.o`, (object) => compiler.compile(flags, source, object));
    });
    return hosts.map((host) => {
      const args = [
        ...COMMON_FLAGS,
        ...LINK_FLAGS,
        ...HOSTS[host].flags,
        ...(build.endsWith('threads') ? ['-pthread'] : []),
        ...objects,
      ];
      const folder = links.add(hash([build, ...args]), async (output) => {
        await mkdir(output);
        await compiler.run([...args, '-o', join(output, `${build}.${HOSTS[host].linked}`)]);
      });
      return { build, host, folder };
    });
  });

  await mkdir(cachePath('build'), { recursive: true });
  await compiles.finish('Compiling the engine').finally(() => compiler.removeHeaders());
  await links.finish('Linking');
  await removeUnusedEntries();

  const target = join(ROOT, 'dist', 'wasm');
  await mkdir(target, { recursive: true });
  for (const { build, host, folder } of linked) {
    const text = await readFile(join(folder, `${build}.${HOSTS[host].linked}`), 'utf8');
    const glue = text.replace(UNUSED_EXPORTS, '');
    await writeFile(
      join(target, `${build}.${HOSTS[host].shipped}`),
      build.endsWith('threads') ? redirectWorkers(glue, host) : glue,
    );
    // Both links give the same wasm.
    const wasm = await readFile(join(folder, `${build}.wasm`));
    await writeFile(join(target, `${build}.wasm`), Buffer.concat([wasm, stamp(build)]));
  }
}
