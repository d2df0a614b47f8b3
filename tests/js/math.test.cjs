// The bounds that kernels/math.h states, on this host's wasm build.

const fl = require('../support/fourlane.cjs');

/** The all-positive series, which loses nothing to cancellation. */
function erf(x) {
  if (!(Math.abs(x) < 6)) return Math.sign(x);
  let sum = 0;
  for (let term = x, n = 1; sum + term !== sum; n += 2, term *= (2 * x * x) / n) sum += term;
  return (2 / Math.sqrt(Math.PI)) * Math.exp(-x * x) * sum;
}

const STEP = 8209;
const inputs = new Float32Array(
  Uint32Array.from({ length: 2 ** 32 / STEP }, (_, i) => i * STEP).buffer,
);

test.each([
  ['exp', 2, Math.exp, 0],
  ['log', 2, Math.log, 0],
  ['tanh', 4, Math.tanh, 0],
  ['erf', 8, erf, 0],
  ['sigmoid', 4, (x) => 1 / (1 + Math.exp(-x)), 2 ** -125],
])('%s is within %d ULP over all of float32', (name, bound, reference, flushedBelow) => {
  const { abs, floor, fround, log2, max } = Math;
  let worst = 0;
  fl[name](fl.tensor(inputs))
    .data()
    .forEach((actual, i) => {
      const exact = reference(inputs[i]);
      if (Object.is(actual + 0, fround(exact) + 0) || (actual === 0 && exact < flushedBelow))
        return;
      worst = max(worst, abs(actual - exact) / 2 ** (max(floor(log2(abs(exact))), -126) - 23));
    });
  expect(worst).toBeLessThanOrEqual(bound);
});

test('GELU vanishes far below zero', () => {
  expect(fl.tensor([-7, -1e4, -3e38]).gelu().abs().toArray()).toEqual([0, 0, 0]);
});
