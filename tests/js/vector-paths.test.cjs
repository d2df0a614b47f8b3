// The vector paths that depend on element size or on values, against plain loops.

const { indicesOf } = require('../support/arbitrary.cjs');
const fl = require('../support/fourlane.cjs');
const { random, seeded } = require('../support/values.cjs');

const tensorOf = ({ data, dtype, shape }) => fl.tensor(data, { dtype, shape });
const WIDTHS = ['uint8', 'uint16', 'int32', 'int64'];

test.each(WIDTHS)('transposes of %s, square and narrow', (dtype) => {
  const sizes = [2, 3, 4, 8, 9, 16, 17, 32, 33, 70];
  const shapes = sizes.flatMap((rows) => sizes.map((columns) => [rows, columns]));
  for (const [rows, columns] of [...shapes, [3, 1500], [1500, 3], [2, 2100], [2100, 2]]) {
    const x = random([2, rows, columns], { dtype, low: 0, high: 256 });
    const expected = indicesOf([2, columns, rows]).map(
      ([n, j, i]) => x.data[(n * rows + i) * columns + j],
    );
    expect(tensorOf(x).permute([0, 2, 1]).reshape([-1]).data().join()).toBe(expected.join());
  }
});

test.each(WIDTHS)('reversed and stepped rows of %s', (dtype) => {
  for (const length of [3, 4, 7, 8, 15, 16, 31, 32, 33, 67]) {
    const x = random([140, length], { dtype, low: 0, high: 256 });
    for (const step of [-1, 2, 3]) {
      const expected = indicesOf([140, Math.ceil(length / Math.abs(step))]).map(
        ([row, i]) => x.data[row * length + (step < 0 ? length - 1 : 0) + i * step],
      );
      const view = tensorOf(x).slice([null, null], [null, null, step]);
      expect(view.data().join()).toBe(expected.join());
    }
  }
});

test.each([
  ['uint8', 256, (x) => x & 255],
  ['bool', 2, (x) => Number(x !== 0)],
])('%s computes on bytes', (dtype, high, wrap) => {
  const [a, b] = [1, 2].map((seed) => random([4203], { seed, dtype, low: 0, high }));
  const [x, y] = [a, b].map(tensorOf);
  for (const [name, reference] of Object.entries({
    add: (p, q) => p + q,
    ...(dtype === 'uint8' && { sub: (p, q) => p - q }),
    maximum: Math.max,
    minimum: Math.min,
    bitwiseAnd: (p, q) => p & q,
    bitwiseOr: (p, q) => p | q,
    bitwiseXor: (p, q) => p ^ q,
    eq: (p, q) => Number(p === q),
    lt: (p, q) => Number(p < q),
    ge: (p, q) => Number(p >= q),
    logicalAnd: (p, q) => Number(p > 0 && q > 0),
    logicalXor: (p, q) => Number(p > 0 !== q > 0),
  })) {
    const expected = (other) => a.data.map((p, i) => wrap(reference(p, other(i)))).join();
    expect(x[name](y).data().join()).toBe(expected((i) => b.data[i]));
    expect(
      x[name](y.slice([0, 1]))
        .data()
        .join(),
    ).toBe(expected(() => b.data[0]));
  }
  const larger = a.data.map((p, i) => Math.max(p, b.data[i]));
  expect(x.gt(y).where(x, y).data().join()).toBe(larger.join());
});

test('any byte but zero makes a true, wherever it lies', () => {
  for (const place of [0, 5, 14, 299, 302]) {
    const bytes = new Uint8Array(304).subarray(place % 2);
    bytes[place] = 2;
    expect(fl.tensor(bytes, { dtype: 'bool' }).data()[place]).toBe(1);
  }
});

describe('quotients and remainders', () => {
  const next = seeded(3);
  /** Runs of like magnitude, since a vector takes its fast path only if all its lanes can. */
  const draws = (bits, period) =>
    Array.from({ length: 4000 }, (_, i) => (next() - 0.5) * 2 ** (Math.floor(i / period) % bits));
  const floored = (rest, b) => (rest !== 0 && rest < 0 !== b < 0 ? rest + b : rest);

  test('of int32', () => {
    const [a, b] = [draws(33, 8), draws(33, 120)].map((list) => Int32Array.from(list));
    a.set([2 ** 24 - 1, 2 ** 24 - 2, 2 ** 24 - 1, 1 - 2 ** 24, -(2 ** 31), 2 ** 24 + 1]);
    b.set([2, 2 ** 24 - 1, 4096, 3, -1, 1]);
    for (const [name, reference] of Object.entries({
      truncDiv: (p, q) => p / q,
      floorDiv: (p, q) => Math.floor(p / q),
      fmod: (p, q) => p % q,
      mod: (p, q) => floored(p % q, q),
    }))
      expect(fl[name](fl.tensor(a), fl.tensor(b)).data()).toEqual(
        a.map((p, i) => reference(p, b[i])),
      );
  });

  test('of float32', () => {
    const [a, b] = [draws(50, 8), draws(20, 200)].map((list) => Float32Array.from(list));
    a.set([-6, 6, -0, 1e-40, 5, -5, Infinity, 1]);
    b.set([3, -3, 2, 3e-42, Infinity, Infinity, 2, 0]);
    const run = (name) => [...fl[name](fl.tensor(a), fl.tensor(b)).data()];
    expect(run('fmod')).toEqual([...a.map((p, i) => p % b[i])]);
    const signedZero = (rest, q) => (rest === 0 ? 0 * Math.sign(q) : rest);
    expect(run('mod')).toEqual([...a.map((p, i) => floored(signedZero(p % b[i], b[i]), b[i]))]);
  });
});

test('a few of the best come in order, also where they are NaN or the ends of a range', () => {
  const best = (values, dtype, largest) =>
    Array.from(fl.tensor(values, { dtype }).topK(3, { largest }).indices.data(), Number);
  const most = 2 ** 31 - 1;
  expect(best([NaN, 1, NaN, NaN, 0, NaN, NaN], 'float32', false)).toEqual([4, 1, 0]);
  expect(best([2, NaN, 7, 7, 0, Infinity, 1], 'float32', true)).toEqual([1, 5, 2]);
  expect(best([most, most, 3, most, most, most], 'int32', false)).toEqual([2, 0, 1]);
});

test('the nearest pixel of int64 keeps every digit', () => {
  const [p, q] = [2n ** 60n + 1n, -(2n ** 55n) - 3n];
  const doubled = fl.tensor([[p, q]]).resize([2, 4], { mode: 'nearest' });
  expect(doubled.toArray().flat()).toEqual([p, p, q, q, p, p, q, q]);
});

test('float32 saturates on its way to int64', () => {
  const x = fl.tensor([1.9, -1.9, NaN, 2 ** 31 - 128, 2 ** 31, -(2 ** 40), 1e30, -Infinity]);
  const large = [2n ** 31n, -(2n ** 40n), 2n ** 63n - 1n, -(2n ** 63n)];
  expect(x.cast('int64').toArray()).toEqual([1n, -1n, 0n, 2n ** 31n - 128n, ...large]);
});
