// Ops on random views give what they give on dense copies made in JavaScript.

const fc = require('fast-check');

const fl = require('../support/fourlane.cjs');
const { random } = require('../support/values.cjs');

const size = fc.constantFrom(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 15, 17, 24, 25, 33, 257, 300);

/** A [rows, columns] view of small integers, with the same values as nested arrays. */
function matrix(rows, columns, { transposed, step }, seed) {
  const [outer, inner] = transposed ? [columns, rows] : [rows, columns];
  const width = inner * Math.abs(step);
  const { data } = random([outer, width], { dtype: 'int32', low: -9, high: 10, seed });
  const at = (i, j) => data[i * width + (step > 0 ? 0 : width - 1) + j * step];
  const view = fl
    .tensor(data, { shape: [outer, width], dtype: 'float32' })
    .slice(null, [null, null, step]);
  const values = Array.from({ length: rows }, (_, i) =>
    Array.from({ length: columns }, (_, j) => (transposed ? at(j, i) : at(i, j))),
  );
  return [transposed ? view.transpose() : view, values];
}

const layout = fc.record({ transposed: fc.boolean(), step: fc.constantFrom(1, 1, 2, -1) });
const check = (...args) =>
  fc.assert(
    fc.property(...args.slice(0, -1), (...values) => fl.scope(() => args.at(-1)(...values))),
    { seed: 1, numRuns: 150 },
  );
const same = (tensor, values) => expect(String(tensor.data())).toBe(String(values.flat()));

test('matmul', () => {
  check(size, size, size, layout, layout, (m, k, n, left, right) => {
    const [[a, x], [b, y]] = [matrix(m, k, left, 1), matrix(k, n, right, 2)];
    same(
      a.matmul(b),
      x.map((row) =>
        Array.from({ length: n }, (_, j) => row.reduce((sum, v, i) => sum + v * y[i][j], 0)),
      ),
    );
  });
});

test('elementwise ops, reductions and joins', () => {
  check(size, size, layout, layout, (m, n, left, right) => {
    const [[a, x], [b, y]] = [matrix(m, n, left, 1), matrix(m, n, right, 2)];
    same(
      a.sub(b),
      x.map((row, i) => row.map((v, j) => v - y[i][j])),
    );
    same(
      a.sum(1),
      x.map((row) => row.reduce((sum, v) => sum + v, 0)),
    );
    same(
      a.concat(b, 1),
      x.map((row, i) => [...row, ...y[i]]),
    );
  });
});
