// Kernels that choose a method by the size or the values of their operands, against plain loops.

const fl = require('../support/fourlane.cjs');
const { random, value } = require('../support/values.cjs');

const toTensor = ({ data, dtype, shape }) => fl.tensor(data, { dtype, shape });

test.each([
  ['int8', 128],
  ['uint8', 256],
  ['int32', 2 ** 20],
  ['int32', 2 ** 31],
  ['int64', 2 ** 23],
  ['int64', 2 ** 28],
  ['uint64', 2 ** 20],
])('a product of %s below %d is exact, and wraps', (dtype, high) => {
  const [rows, depth, columns] = [37, 45, 29];
  const range = { dtype, low: dtype.startsWith('u') ? 0 : -high, high };
  const [a, b] = [random([rows, depth], range), random([depth, columns], range)];
  const sums = Array.from({ length: rows * columns }, (_, i) => {
    const [row, column] = [Math.floor(i / columns), i % columns];
    let sum = 0n;
    for (let k = 0; k < depth; k++)
      sum += BigInt(a.data[row * depth + k]) * BigInt(b.data[k * columns + column]);
    return BigInt.asIntN(dtype.endsWith('64') ? 64 : 32, sum);
  });
  expect(fl.scope(() => toTensor(a).matmul(toTensor(b)).data())).toEqual(
    value(dtype, [], sums).data,
  );
});

test.each(['float32', 'float64', 'int32', 'int64', 'uint8'])(
  'the best of short rows of %s keep their order in a tie',
  (dtype) => {
    for (const [rows, length, count] of [
      [2, 1, 1],
      [6, 70, 1],
      [7, 12, 3],
      [13, 25, 25],
      [9, 96, 6],
      [5, 97, 6],
    ]) {
      const levels = Array.from(random([rows, length], { dtype: 'int32', low: 0, high: 9 }).data);
      const expected = Array.from({ length: rows }, (_, row) =>
        Array.from({ length }, (_, i) => i)
          .sort((i, j) => levels[row * length + j] - levels[row * length + i])
          .slice(0, count),
      );
      const x = value(dtype, [rows, length], levels);
      const indices = fl.scope(() => toTensor(x).topK(count).indices.data());
      expect(Array.from(indices, Number)).toEqual(expected.flat());
    }
  },
);
