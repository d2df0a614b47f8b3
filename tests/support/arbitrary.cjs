// Random views, and what property tests share.

const fc = require('fast-check');
const fl = require('fourlane');

const { relativeError, seeded, sizeOf } = require('./values.cjs');

/** How a view lies in its storage. Half are dense, since the fast paths are for those. */
const arrangement = fc
  .tuple(
    fc.nat(),
    fc.option(
      fc.record({
        order: fc.shuffledSubarray([0, 1, 2, 3], { minLength: 4 }),
        steps: fc.array(fc.constantFrom(1, 1, 1, -1, 2, -2), { minLength: 4, maxLength: 4 }),
        expanded: fc.nat(11),
      }),
      { freq: 2 },
    ),
  )
  .map(([seed, view]) => ({
    seed,
    order: [0, 1, 2, 3],
    steps: [1, 1, 1, 1],
    expanded: -1,
    ...view,
  }));

/** Every index of a shape, in row-major order. */
const indicesOf = (shape) =>
  shape.reduce(
    (heads, length) => heads.flatMap((head) => Array.from({ length }, (_, i) => [...head, i])),
    [[]],
  );

/** A view of small whole numbers, whose sums and products are exact, and plain access to them. */
function operand(shape, dtype, { seed, order, steps, expanded }, transform = (value) => value) {
  const axes = order.filter((axis) => axis < shape.length);
  const sizes = shape.map((size, axis) => (axis === expanded ? 1 : size * Math.abs(steps[axis])));
  const [next, low] = [seeded(seed), dtype.startsWith('uint') ? 0 : -5];
  const data = Array.from({ length: sizeOf(sizes) }, () =>
    transform(low + Math.floor(next() * 11)),
  );
  const tensor = fl
    .tensor(data, { dtype, shape: axes.map((axis) => sizes[axis]) })
    .permute(shape.map((_, axis) => axes.indexOf(axis)))
    .slice(...shape.map((_, axis) => [null, null, steps[axis]]))
    .expand(shape);
  const position = (axis, i) =>
    axis === expanded ? 0 : (steps[axis] > 0 ? 0 : sizes[axis] - 1) + i * steps[axis];
  const at = (index) =>
    data[axes.reduce((offset, axis) => offset * sizes[axis] + position(axis, index[axis]), 0)];
  return { tensor, shape, at, elements: () => indicesOf(shape).map(at) };
}

/** FOURLANE_TEST_SEED explores other inputs. */
function check(arbitraries, property, numRuns = 60) {
  fc.assert(
    fc.property(...arbitraries, (...values) => fl.scope(() => property(...values))),
    { seed: Number(process.env.FOURLANE_TEST_SEED ?? 1), numRuns, endOnFailure: true },
  );
}

/** The tolerance is a share of the largest expected value. */
function expectClose(tensor, expected, tolerance = 0) {
  expect(relativeError(tensor.cast('float64').data(), expected)).toBeLessThanOrEqual(tolerance);
}

module.exports = { arrangement, check, expectClose, indicesOf, operand };
