// Bundles the TypeScript wrapper and writes its type declarations.

import { readFile, rm, writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';

import { build } from 'esbuild';

import { ROOT, run, VERSION } from './shell.mjs';

const DIST = join(ROOT, 'dist');

/**
 * @param {string} entry
 * @param {string} output
 * @param {import('esbuild').BuildOptions} options
 */
function bundle(entry, output, options) {
  return build({
    absWorkingDir: ROOT,
    entryPoints: [`js/src/${entry}.ts`],
    outfile: join(DIST, output),
    bundle: true,
    target: 'es2022',
    define: { VERSION: JSON.stringify(VERSION) },
    ...options,
  });
}

/**
 * Minifying drops the comments that tell a user's bundler to leave our dynamic imports alone, so
 * they are added here.
 * @param {string} entry
 * @param {string} output
 * @param {import('esbuild').BuildOptions} options
 */
async function bundleForPage(entry, output, options) {
  await bundle(entry, output, { format: 'esm', ...options });
  const code = await readFile(join(DIST, output), 'utf8');
  await writeFile(
    join(DIST, output),
    code.replace(/\bimport\(/g, 'import(/* @vite-ignore *//* webpackIgnore: true */'),
  );
}

/** Entry points that are built on the main one. */
const EXTRAS = ['nn', 'optim', 'ort', 'text'];

/**
 * Leaves imports of the main entry point as imports, so that there is one runtime.
 * @param {string} path
 * @returns {import('esbuild').Plugin}
 */
function sharing(path) {
  return {
    name: 'main entry',
    setup(builder) {
      builder.onResolve({ filter: /^fourlane$/ }, () => ({ path, external: true }));
    },
  };
}

/**
 * Links the text code's imports of js/src/shared to the running runtime, and refuses any other
 * import from outside its folder, which would make a second copy.
 * @param {string} contents A module whose exports are the runtime's.
 * @param {RegExp} allowed
 * @returns {import('esbuild').Plugin}
 */
function linking(contents, allowed) {
  return {
    name: 'runtime',
    setup(builder) {
      builder.onResolve({ filter: /^(\.\.\/|fourlane$)/ }, ({ path, importer }) => {
        if (dirname(importer) !== join(ROOT, 'js/src/text')) return undefined;
        return allowed.test(path)
          ? { path: 'runtime', namespace: 'linked' }
          : { errors: [{ text: `only types may come from ${path}; see js/src/shared` }] };
      });
      builder.onLoad({ filter: /./, namespace: 'linked' }, () => ({ contents }));
    },
  };
}

/**
 * Bundles `fourlane/text` for one host, and its classes for the worker: a function of the runtime.
 * @param {'node' | 'web'} host
 */
function bundleText(host) {
  const [main, entry, worker, exporting] =
    host === 'node'
      ? ['./node.cjs', 'text.node.cjs', 'text-worker.cjs', 'module.exports =']
      : ['./web.mjs', 'text.mjs', 'text-worker.js', 'export default'];
  const internals = "import { internals } from 'fourlane'; module.exports = internals;";
  return [
    bundle(`text/${host}`, entry, {
      format: host === 'node' ? 'cjs' : 'esm',
      plugins: [linking(internals, /\/shared\//), sharing(main)],
    }),
    bundle('text/hosted', worker, {
      format: 'iife',
      globalName: 'hosted',
      banner: { js: `${exporting} (runtime) => {` },
      footer: { js: 'return hosted;\n};' },
      plugins: [linking('module.exports = runtime;', /\/shared\/engine-side/)],
    }),
  ];
}

/**
 * Node's ES module wraps the CommonJS one, so that a program that uses both has one runtime.
 * @param {string} name
 */
async function wrapForImport(name) {
  /** @type {(path: string) => object} */
  const load = createRequire(import.meta.url);
  const names = Object.keys(load(join(DIST, `${name}.cjs`)));
  const locals = names.map((key) => `${key}: _${key}`).join(', ');
  const exported = names.map((key) => `_${key} as ${key}`).join(', ');
  await writeFile(
    join(DIST, `${name}.mjs`),
    `import all from './${name}.cjs';\nconst { ${locals} } = all;\nexport { ${exported} };\n`,
  );
}

export async function buildJs() {
  /** @type {import('esbuild').BuildOptions} */
  const node = { platform: 'node', format: 'cjs' };
  await Promise.all([
    bundle('entry/node', 'node.cjs', node),
    bundle('entry/node-worker', 'node-worker.cjs', node),
    bundle('cli/main', 'cli.cjs', { ...node, external: ['fourlane'] }),
    // Names stay, for stack traces.
    bundleForPage('entry/web', 'web.mjs', { minifyWhitespace: true, minifySyntax: true }),
    bundleForPage('entry/web-worker', 'web-worker.js', { minify: true }),
    ...bundleText('node'),
    ...bundleText('web'),
    ...EXTRAS.filter((name) => name !== 'text').flatMap((name) => [
      bundle(`${name}/index`, `${name}.node.cjs`, { ...node, plugins: [sharing('./node.cjs')] }),
      bundle(`${name}/index`, `${name}.mjs`, { format: 'esm', plugins: [sharing('./web.mjs')] }),
    ]),
  ]);
  await Promise.all(['node', ...EXTRAS.map((name) => `${name}.node`)].map(wrapForImport));
}

/** Bundles `fourlane/inline`. The wasm and the web's glue, which runs on any host, must be built. */
export async function buildInline() {
  const contents = `import simd128 from './simd128.js'; import relaxed from './relaxed.js';
    export { default as wasm } from './simd128.wasm'; export const glues = { simd128, relaxed };`;
  /** @type {import('esbuild').Plugin} */
  const embedding = {
    name: 'embedded engine',
    setup(builder) {
      builder.onResolve({ filter: /^embedded$/ }, ({ path }) => ({ path, namespace: path }));
      builder.onLoad({ filter: /./, namespace: 'embedded' }, () => ({
        contents,
        resolveDir: join(DIST, 'wasm'),
      }));
    },
  };
  /** @type {import('esbuild').BuildOptions} */
  const options = { loader: { '.wasm': 'binary' }, define: { 'import.meta.url': '""' } };
  await Promise.all([
    bundle('entry/inline', 'inline.mjs', {
      ...options,
      format: 'esm',
      plugins: [embedding, sharing('./web.mjs')],
    }),
    bundle('entry/inline', 'inline.node.cjs', {
      ...options,
      format: 'cjs',
      plugins: [embedding, sharing('./node.cjs')],
    }),
  ]);
  await wrapForImport('inline.node');
}

export async function buildTypes() {
  await rm(join(DIST, 'types'), { recursive: true, force: true });
  await run(process.execPath, [
    join(ROOT, 'node_modules/typescript/bin/tsc'),
    '--project',
    'js/src',
  ]);
  for (const folder of ['', ...EXTRAS]) {
    // ONNX Runtime's packages have a default export too.
    const fallback =
      folder === 'ort'
        ? "import * as all from './index.js';\ndeclare const named: Pick<typeof all, 'env' | 'InferenceSession' | 'Tensor'>;\nexport default named;\n"
        : '';
    await writeFile(
      join(DIST, 'types', folder, 'index.d.mts'),
      `export * from './index.js';\n${fallback}`,
    );
  }
}

/** Asks the package's own feature test. */
export async function hostHasRelaxedSimd() {
  const entryPoints = [join(ROOT, 'js/src/runtime/features.ts')];
  const { outputFiles } = await build({ entryPoints, format: 'esm', write: false });
  /** @type {unknown} */
  const features = await import(`data:text/javascript,${encodeURIComponent(outputFiles[0].text)}`);
  return /** @type {typeof import('../src/runtime/features.js')} */ (features).hasRelaxedSimd();
}
