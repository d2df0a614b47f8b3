// Ops on random shapes, views and dtypes, against plain loops. The larger sizes span several
// blocks and thread pieces.

const fc = require('fast-check');

const { arrangement, check, expectClose, indicesOf, operand } = require('../support/arbitrary.cjs');
const fl = require('../support/fourlane.cjs');

const INTEGERS = ['int8', 'uint8', 'int16', 'uint16', 'int32', 'uint32', 'int64', 'uint64'];
const float = fc.constantFrom('float32', 'float64');
const anyDtype = fc.constantFrom(...INTEGERS, 'float16', 'bfloat16', 'float32', 'float64');
const short = fc.constantFrom(1, 1, 2, 3, 4, 5, 7);
const long = fc.constantFrom(1, 2, 8, 15, 16, 17, 33, 64, 129, 257, 1025, 2100);

/** One long axis, somewhere among short ones, and an axis to work along. */
const shapeAndAxis = fc
  .tuple(fc.array(short, { maxLength: 2 }), long, fc.nat(), fc.nat())
  .map(([rest, length, at, axis]) => [
    rest.toSpliced(at % (rest.length + 1), 0, length),
    axis % (rest.length + 1),
  ]);

/** Replaces each line along `axis` by `transform(line)`, which has `length` elements. */
function mapLines(x, axis, length, transform) {
  const lines = new Map();
  return indicesOf(x.shape.with(axis, length)).map((index) => {
    const key = String(index.with(axis, 0));
    if (!lines.has(key)) {
      const line = Array.from({ length: x.shape[axis] }, (_, i) => x.at(index.with(axis, i)));
      lines.set(key, transform(line));
    }
    return lines.get(key)[index[axis]];
  });
}

const total = (line) => line.reduce((a, b) => a + b, 0);

test('elementwise ops broadcast and promote', () => {
  check(
    [shapeAndAxis, anyDtype, anyDtype, arrangement, arrangement],
    ([shape, axis], s, t, p, q) => {
      const [a, b] = [operand(shape, s, p), operand(shape.with(axis, 1), t, q)];
      const pairs = indicesOf(shape).map((index) => [a.at(index), b.at(index.with(axis, 0))]);
      const each = (f) => pairs.map(([x, y]) => f(x, y));
      expectClose(
        a.tensor.mul(b.tensor),
        each((x, y) => x * y),
      );
      expectClose(b.tensor.maximum(a.tensor), each(Math.max));
      expectClose(a.tensor.lt(b.tensor).where(a.tensor, b.tensor), each(Math.min));
    },
  );
});

test('reductions', () => {
  check([shapeAndAxis, anyDtype, arrangement], ([shape, axis], dtype, layout) => {
    const x = operand(shape, dtype, layout);
    const expected = (reduce) => mapLines(x, axis, 1, (line) => [reduce(line)]);
    const rounding = { float16: 2 ** -10, bfloat16: 2 ** -7, float32: 2e-6 }[dtype] ?? 1e-13;
    const variance = (line) =>
      (total(line.map((v) => v * v)) * line.length - total(line) ** 2) / line.length ** 2;
    expectClose(x.tensor.sum(axis), expected(total), dtype.endsWith('float16') ? rounding : 0);
    expectClose(x.tensor.var(axis), expected(variance), rounding);
    expectClose(
      x.tensor.min(axis),
      expected((line) => Math.min(...line)),
    );
    expectClose(
      x.tensor.argmax(axis),
      expected((line) => line.indexOf(Math.max(...line))),
    );
    expectClose(
      x.tensor.all(axis),
      expected((line) => Number(!line.includes(0))),
    );
  });
});

test('scans and softmax', () => {
  check([shapeAndAxis, float, arrangement], ([shape, axis], dtype, layout) => {
    const x = operand(shape, dtype, layout);
    const running = (step, start) =>
      mapLines(x, axis, shape[axis], (line) => {
        let state = start;
        return line.map((v) => (state = step(state, v)));
      });
    expectClose(
      x.tensor.cumsum(axis),
      running((sum, v) => sum + v, 0),
    );
    expectClose(
      x.tensor.linearScan(-1, axis),
      running((sum, v) => v - sum, 0),
    );
    expectClose(
      x.tensor.sub(0.5).sign().cumprod(axis),
      running((p, v) => p * Math.sign(v - 0.5), 1),
    );
    const softmax = (line) => {
      const sum = total(line.map(Math.exp));
      return line.map((v) => Math.exp(v) / sum);
    };
    expectClose(x.tensor.softmax(axis), mapLines(x, axis, shape[axis], softmax), 2e-6);
  });
});

test('sort, argsort and topK are stable', () => {
  check(
    [shapeAndAxis, anyDtype, arrangement, fc.boolean(), long],
    ([shape, axis], dtype, layout, down, most) => {
      const x = operand(shape, dtype, layout);
      const k = Math.min(most, shape[axis]);
      const order = (line) =>
        [...line.keys()].sort((i, j) => (down ? line[j] - line[i] : line[i] - line[j]));
      const sorted = (line) => order(line).map((i) => line[i]);
      expectClose(
        x.tensor.sort(axis, { descending: down }),
        mapLines(x, axis, shape[axis], sorted),
      );
      expectClose(
        x.tensor.argsort(axis, { descending: down }),
        mapLines(x, axis, shape[axis], order),
      );
      const { values, indices } = x.tensor.topK(k, { axis, largest: down });
      expectClose(values, mapLines(x, axis, k, sorted));
      expectClose(indices, mapLines(x, axis, k, order));
    },
  );
});

test('gather, take and their scatters, with repeated indices', () => {
  check(
    [shapeAndAxis, anyDtype, arrangement, arrangement, short],
    ([shape, axis], dtype, p, q, count) => {
      const x = operand(shape, dtype, p);
      const values = operand(shape.with(axis, count), dtype, q);
      const spread = (v) => (Math.abs(v) * 131) % shape[axis];
      const places = operand(values.shape, 'int32', { ...q, seed: q.seed + 1 }, spread);
      const list = operand([count], 'int64', p, spread);
      for (const [indices, placeOf, [read, copy, add]] of [
        [places, places.at, ['gather', 'scatter', 'scatterAdd']],
        [list, (index) => list.at([index[axis]]), ['take', 'indexCopy', 'indexAdd']],
      ]) {
        const targets = indicesOf(values.shape).map((index) => index.with(axis, placeOf(index)));
        const [copied, added] = [x.elements(), x.elements()];
        values.elements().forEach((value, i) => {
          const at = targets[i].reduce((offset, j, a) => offset * shape[a] + j, 0);
          copied[at] = value;
          added[at] += value;
        });
        expectClose(x.tensor[read](indices.tensor, axis), targets.map(x.at));
        expectClose(x.tensor[copy](indices.tensor, values.tensor, axis), copied);
        expectClose(x.tensor[add](indices.tensor, values.tensor, axis), added);
      }
    },
  );
});

test('copies that rearrange', () => {
  check([shapeAndAxis, anyDtype, arrangement, short], ([shape, axis], dtype, layout, n) => {
    const x = operand(shape, dtype, layout);
    const size = shape[axis];
    const from = (length, source) =>
      indicesOf(shape.with(axis, length)).map((index) =>
        x.at(index.with(axis, source(index[axis]))),
      );
    const widths = shape.map((_, a) => (a === axis ? [n, 1] : [0, 0]));
    expectClose(
      x.tensor.roll(-n, axis),
      from(size, (i) => (i + n) % size),
    );
    expectClose(
      x.tensor.repeat(2, axis),
      from(2 * size, (i) => i >> 1),
    );
    expectClose(
      x.tensor.tile(shape.map((_, a) => (a === axis ? 2 : 1))),
      from(2 * size, (i) => i % size),
    );
    expectClose(
      x.tensor.pad(widths, { mode: 'wrap' }),
      from(size + n + 1, (i) => (i + n * (size - 1)) % size),
    );
    expectClose(
      x.tensor.maskedSelect(x.tensor.gt(2)),
      x.elements().filter((v) => v > 2),
    );
  });
});

test('a write in place reads its overlapping operand first', () => {
  check([shapeAndAxis, anyDtype, arrangement], ([shape, axis], dtype, layout) => {
    const x = operand(shape, dtype, { ...layout, expanded: -1 });
    const sums = indicesOf(shape).map(
      (i) => x.at(i) + x.at(i.with(axis, shape[axis] - 1 - i[axis])),
    );
    x.tensor.add_(x.tensor.flip(axis));
    expectClose(x.tensor, sums);
  });
});

test('Fourier transforms of any length', () => {
  const length = fc.oneof(
    fc.integer({ min: 1, max: 130 }),
    fc.constantFrom(243, 400, 512, 1009, 2048),
  );
  check(
    [length, fc.constantFrom(1, 2, 3, 9), fc.nat(1), float, arrangement],
    (n, lines, axis, dtype, layout) => {
      const x = operand([lines, lines].with(axis, n).concat(2), dtype, layout);
      const [cos, sin] = [Math.cos, Math.sin].map((f) =>
        Float64Array.from({ length: n }, (_, i) => f((-2 * Math.PI * i) / n)),
      );
      const data = x.elements();
      const [step, gap] = axis === 0 ? [2 * lines, 2] : [2, 2 * n];
      const expected = indicesOf(x.shape.slice(0, 2)).flatMap((index) => {
        let [re, im] = [0, 0];
        for (let t = 0, at = index[1 - axis] * gap; t < n; t++, at += step) {
          const turn = (t * index[axis]) % n;
          re += data[at] * cos[turn] - data[at + 1] * sin[turn];
          im += data[at] * sin[turn] + data[at + 1] * cos[turn];
        }
        return [re, im];
      });
      const tolerance = dtype === 'float32' ? 2e-6 : 1e-13;
      expectClose(x.tensor.fft(axis), expected, tolerance);
      expectClose(x.tensor.fft(axis).ifft(axis), data, tolerance);
      const real = x.tensor.select(2, 0);
      const whole = fl.stack([real, fl.zerosLike(real)], -1).fft(axis);
      expectClose(real.rfft(axis), whole.split([(n >> 1) + 1], axis)[0].data(), tolerance);
      expectClose(real.rfft(axis).irfft(axis, n), real.data(), tolerance);
    },
  );
});
