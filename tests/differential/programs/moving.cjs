// Steps that only move elements.

const { sizeOf } = require('../../support/values.cjs');
const { range } = require('../dice.cjs');
const { convert, promote } = require('../dtypes.cjs');
const { forEachIndex, INTEGERS } = require('./program.cjs');

const modulo = (i, size) => ((i % size) + size) % size;

/** Adds a step whose element is that of `x` at `source(index)`, or zero if there is none. */
function moved(p, x, [name, ...args], shape, source) {
  p.add({
    name: `${name} ${JSON.stringify(args)}`,
    dtype: x.dtype,
    shape,
    operands: [x],
    call: (a) => a[name](...args),
    reference: (a) => (index) => {
      const from = source(index);
      return from ? a.at(from) : 0;
    },
  });
}

function permute(p) {
  const x = p.operand({ rank: 2 });
  const order = p.dice.shuffled(range(x.shape.length));
  const shape = order.map((axis) => x.shape[axis]);
  moved(p, x, ['permute', order], shape, (index) => index.map((_, a) => index[order.indexOf(a)]));
}

function reshape(p) {
  const x = p.operand({ rank: 2 });
  const [first, second, ...rest] = p.dice.chance(0.5) ? x.shape : p.dice.shuffled(x.shape);
  const shape = [...rest, first * second].toSpliced(p.dice.int(0, 2), 0, 1).reverse();
  moved(p, x, ['reshape', shape], shape, (index) => {
    const position = index.reduce((sum, i, axis) => sum * shape[axis] + i, 0);
    return x.shape.map((size, a) => Math.floor(position / sizeOf(x.shape.slice(a + 1))) % size);
  });
}

function alongAxis(p) {
  const x = p.operand({ rank: 1, mayBeEmpty: false });
  const axis = p.axisOf(x);
  const size = x.shape[axis];
  const [n, m] = [p.dice.int(0, size - 1), p.dice.int(0, Math.min(size - 1, 9))];
  const only = (item, others) => x.shape.map((_, a) => (a === axis ? item : others));
  const padded = (mode, source) => [
    ['pad', only([m, n], [0, 0]), { mode }],
    size + m + n,
    (i) => source(i - m),
  ];
  const [call, length, source] = p.dice.pick(
    [['slice', ...only([n, null, 2], null)], Math.ceil((size - n) / 2), (i) => n + 2 * i],
    [['slice', ...only([n, null, -1], null)], n + 1, (i) => n - i],
    [['flip', axis], size, (i) => size - 1 - i],
    [['roll', n, axis], size, (i) => modulo(i - n, size)],
    [['repeat', 2, axis], 2 * size, (i) => i >> 1],
    [['tile', only(2, 1)], 2 * size, (i) => i % size],
    padded('constant', (i) => (i < size ? i : -1)),
    padded('edge', (i) => Math.min(Math.max(i, 0), size - 1)),
    padded('wrap', (i) => modulo(i, size)),
    padded('reflect', (i) => (i < size ? Math.abs(i) : 2 * size - 2 - i)),
  );
  moved(p, x, call, x.shape.with(axis, length), (index) => {
    const i = source(index[axis]);
    return i >= 0 && index.with(axis, i);
  });
}

function triangle(p) {
  const x = p.operand({ rank: 2 });
  const [name, side] = p.dice.pick(['tril', -1], ['triu', 1]);
  const diagonal = p.dice.int(-3, 3);
  const isKept = (index) => side * (index.at(-1) - index.at(-2) - diagonal) >= 0;
  moved(p, x, [name, diagonal], x.shape, (index) => isKept(index) && index);
}

function concat(p) {
  const x = p.operand({ rank: 1 });
  const axis = p.axisOf(x);
  const size = x.shape[axis];
  const y = p.fresh(x.shape.with(axis, p.dice.int(0, size + 1)), p.dice.pick(x.dtype, p.dtype()));
  p.add({
    name: `concat along ${axis}`,
    dtype: promote(x.dtype, y.dtype),
    shape: x.shape.with(axis, size + y.shape[axis]),
    operands: [x, y],
    call: (a, b) => a.concat(b, axis),
    reference: (a, b) => (index) =>
      index[axis] < size ? a.at(index) : b.at(index.with(axis, index[axis] - size)),
  });
}

/** Reads or writes by indices, which repeat and may count from the end. */
function indexed(p) {
  const { dice } = p;
  // A sum of floats depends on the order of its terms.
  const kind = dice.pick('read', 'read', 'copy', 'add');
  const x = p.operand({ rank: 1, mayBeEmpty: false, ...(kind === 'add' && { dtypes: INTEGERS }) });
  const axis = p.axisOf(x);
  const size = x.shape[axis];
  const shape = x.shape.with(axis, dice.int(0, size + 1));
  const bySlices = dice.chance(0.5);
  const name = (
    bySlices
      ? { read: 'take', copy: 'indexCopy', add: 'indexAdd' }
      : { read: 'gather', copy: 'scatter', add: 'scatterAdd' }
  )[kind];
  const indices = p.fresh(bySlices ? [shape[axis]] : shape, dice.pick('int32', 'int64'), () =>
    dice.int(-size, size - 1),
  );
  const place = (at, index) =>
    index.with(axis, modulo(Number(at.at(bySlices ? [index[axis]] : index)), size));
  function written(a, at, values) {
    const result = new Map();
    const current = (index) => result.get(String(index)) ?? a.at(index);
    forEachIndex(shape, (index) => {
      const target = place(at, index);
      const before = kind === 'add' ? current(target) : convert(x.dtype, 0);
      result.set(String(target), before + values.at(index));
    });
    return current;
  }
  p.add({
    name: `${name} along ${axis}`,
    dtype: x.dtype,
    call: (a, ...rest) => a[name](...rest, axis),
    ...(kind === 'read'
      ? { shape, operands: [x, indices], reference: (a, at) => (index) => a.at(place(at, index)) }
      : { shape: x.shape, operands: [x, indices, p.fresh(shape, x.dtype)], reference: written }),
  });
}

module.exports = [permute, reshape, alongAxis, alongAxis, triangle, concat, indexed, indexed];
