// Bundles the TypeScript wrapper and writes its type declarations.

import { rm, writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { join } from 'node:path';

import { build } from 'esbuild';

import { ROOT, run } from './shell.mjs';

const DIST = join(ROOT, 'dist');

/**
 * @param {string} entry
 * @param {string} output
 * @param {import('esbuild').BuildOptions} options
 */
function bundle(entry, output, options) {
  return build({
    absWorkingDir: ROOT,
    entryPoints: [`js/src/entry/${entry}.ts`],
    outfile: join(DIST, output),
    bundle: true,
    target: 'es2022',
    ...options,
  });
}

export async function buildJs() {
  await Promise.all([
    bundle('node', 'node.cjs', { platform: 'node', format: 'cjs' }),
    bundle('node-worker', 'node-worker.cjs', { platform: 'node', format: 'cjs' }),
    bundle('web', 'web.mjs', { format: 'esm' }),
    bundle('web-worker', 'web-worker.js', { format: 'esm' }),
  ]);
  // Node's ES module wraps the CommonJS one, so that a program that uses both has one runtime.
  /** @type {(path: string) => object} */
  const load = createRequire(import.meta.url);
  const names = Object.keys(load(join(DIST, 'node.cjs')));
  await writeFile(
    join(DIST, 'node.mjs'),
    `import fourlane from './node.cjs';\nexport const { ${names.join(', ')} } = fourlane;\n`,
  );
}

export async function buildTypes() {
  await rm(join(DIST, 'types'), { recursive: true, force: true });
  await run(process.execPath, [
    join(ROOT, 'node_modules/typescript/bin/tsc'),
    '--project',
    'js/src',
  ]);
  await writeFile(join(DIST, 'types', 'index.d.mts'), "export * from './index.js';\n");
}

/** Asks the package's own feature test. */
export async function hostHasRelaxedSimd() {
  const entryPoints = [join(ROOT, 'js/src/runtime/features.ts')];
  const { outputFiles } = await build({ entryPoints, format: 'esm', write: false });
  /** @type {unknown} */
  const features = await import(`data:text/javascript,${encodeURIComponent(outputFiles[0].text)}`);
  return /** @type {typeof import('../src/runtime/features.js')} */ (features).hasRelaxedSimd();
}
