// Builds the package in dist/. With --host, builds only what this Node runs.

import { BUILDS, buildWasm } from './build-wasm.mjs';
import { installDependencies } from './dependencies.mjs';

await installDependencies();
const { buildInline, buildJs, buildTypes, hostHasRelaxedSimd } = await import('./build-js.mjs');
await buildJs();

if (process.argv.includes('--host')) {
  const simd = (await hostHasRelaxedSimd()) ? 'relaxed' : 'simd128';
  await buildWasm([simd, `${simd}-threads`], ['node']);
} else {
  await buildWasm(BUILDS, ['node', 'web']);
  await buildInline();
  await buildTypes();
}
