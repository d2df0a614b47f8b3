const { readFileSync } = require('node:fs');
const { join } = require('node:path');
const { gzipSync } = require('node:zlib');

const BUDGET = 600_000;

test.each(['simd128', 'simd128-threads', 'relaxed', 'relaxed-threads'])(
  'a page that runs a model on %s downloads under 600 KB',
  (build) => {
    const files = ['web.mjs', 'web-worker.js', `wasm/${build}.js`, `wasm/${build}.wasm`];
    const size = files.reduce(
      (sum, file) => sum + gzipSync(readFileSync(join(__dirname, '../../dist', file))).length,
      0,
    );
    process.stderr.write(`${build}: ${Math.round(size / 1000)} KB gzipped\n`);
    expect(size).toBeLessThan(BUDGET);
  },
);
