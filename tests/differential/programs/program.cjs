// A random program of eager calls, in which each step carries its own scalar reference.

const { sizeOf } = require('../../support/values.cjs');
const { broadcastsTo, diceFor, partOf, range } = require('../dice.cjs');
const { bitsOf, DTYPES, encode, isFloat } = require('../dtypes.cjs');

const SHORT = [1, 1, 2, 3, 4, 5, 7];
/** On both sides of vectors, tiles and blocks. */
const LONG = [2, 3, 7, 8, 9, 15, 16, 17, 23, 25, 31, 33, 47, 63, 64, 65, 129, 255, 257, 1025, 2051];
const FLOAT_EDGES = [NaN, Infinity, -Infinity, 0, -0, 1, -1, 0.5, -2.5, 1e-7, -90, 300, 65504, 3e9];

class Program {
  /**
   * A step is { name, dtype, shape, operands, call, reference }, or a `value` that is given.
   * `call(...tensors)` makes its result, and `reference(...operands)` gives a function from an index
   * to that element, or to `near(...)` it. An operand there has `shape`, `elements` and `at(index)`,
   * which broadcasts. A step may name the operands that its reference `accepts`.
   */
  steps = [];

  constructor(seed) {
    this.dice = diceFor(seed);
    /** The largest is enough for every op to use threads. */
    this.maxSize = this.dice.chance(0.04) ? 150_000 : this.dice.pick(100, 1000, 5000);
  }

  add(step) {
    this.steps.push({ operands: [], ...step, id: this.steps.length });
    return this.steps.at(-1);
  }

  /** A size of at most `most`. */
  size(most) {
    return this.dice.pick(1, ...LONG.filter((size) => size <= most));
  }

  shape(rank = this.dice.pick(0, 1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 5)) {
    const { dice } = this;
    const shape = range(rank).map(() => (dice.chance(0.01) ? 0 : dice.pick(...SHORT)));
    if (rank === 0) return shape;
    const [first, second] = [dice.int(0, rank - 1), dice.int(0, rank - 1)];
    const room = (axis) => this.maxSize / (sizeOf(shape.with(axis, 1)) || 1);
    shape[first] = this.size(room(first));
    if (dice.chance(this.maxSize > 5000 ? 1 : 0.3))
      shape[second] = Math.ceil(room(second) * dice.real(0.5, 1));
    return shape;
  }

  dtype(dtypes = DTYPES) {
    return dtypes.includes('float32') && this.dice.chance(0.3)
      ? 'float32'
      : this.dice.pick(...dtypes);
  }

  /** A source of elements. Whole numbers give ties, and edges give overflow. */
  #elements(dtype) {
    const { dice } = this;
    const whole = () => (dtype === 'bool' ? dice.int(0, 1) : dice.int(-5, 5));
    const real = () => dice.real(-4, 4);
    const bit = () => 1n << BigInt(dice.pick(bitsOf(dtype) - 1, dice.int(0, bitsOf(dtype))));
    const edge = () =>
      isFloat(dtype) ? dice.pick(...FLOAT_EDGES) : bit() + BigInt(dice.int(-1, 1));
    // Kernels have short cuts for vectors whose lanes are all small, so one operand has one magnitude.
    const magnitude = 2 ** (isFloat(dtype) ? dice.int(-30, 30) : dice.int(3, bitsOf(dtype) - 1));
    const scaled = () => dice.real(-1, 1) * magnitude;
    const odds = dice.pick(0, 0, 0.002, 0.2);
    const usual = isFloat(dtype)
      ? dice.pick(whole, real, real, scaled)
      : dice.pick(whole, () => BigInt(Math.trunc(scaled())));
    return () => (dice.chance(odds) ? edge() : usual());
  }

  /** A new operand: dense, or a view that is permuted, offset, strided, reversed or expanded. */
  fresh(shape, dtype, element = this.#elements(dtype)) {
    const { dice } = this;
    const given = (sizes) => {
      const value = encode(dtype, sizes, range(sizeOf(sizes)).map(element));
      return this.add({ name: 'tensor', dtype, shape: sizes, value });
    };
    if (shape.length === 0 || sizeOf(shape) === 0 || dice.chance(0.35)) return given(shape);
    const axes = range(shape.length);
    const order = dice.chance(0.5) ? dice.shuffled(axes) : axes;
    const [expanded, strided, offset] = [3, 2, 1].map((n) => dice.int(0, n * shape.length));
    const cuts = shape.map((size, axis) => {
      const step = axis === strided ? dice.pick(2, 3, -1, -2) : 1;
      const margin = axis === offset ? dice.int(1, 3) : 0;
      const span = axis === expanded ? 1 : (size - 1) * Math.abs(step) + 1;
      return { step, margin, span, first: step > 0 ? margin : margin + span - 1 };
    });
    return this.add({
      name: `view in order ${order} by steps of ${cuts.map(({ step }) => step)}`,
      dtype,
      shape,
      operands: [given(order.map((axis) => cuts[axis].margin + cuts[axis].span))],
      call: (x) =>
        x
          .permute(axes.map((axis) => order.indexOf(axis)))
          .slice(...cuts.map(({ margin }) => [margin]))
          .slice(...cuts.map(({ step }) => [null, null, step]))
          .expand(shape),
      reference: (x) => (index) =>
        x.at(order.map((a) => cuts[a].first + (a === expanded ? 0 : index[a] * cuts[a].step))),
    });
  }

  /** A new operand of moderate, finite floats. */
  weights(shape, dtype) {
    return this.fresh(shape, dtype, () => this.dice.real(-1, 1));
  }

  #earlier(fits) {
    const found = this.steps.filter((step) => sizeOf(step.shape) <= 2 * this.maxSize && fits(step));
    return this.dice.chance(0.75) ? this.dice.pick(...found.slice(-3)) : undefined;
  }

  /** An earlier result or a new operand, with at least `rank` axes. */
  operand({ dtypes = DTYPES, rank = 0, mayBeEmpty = true } = {}) {
    const fits = (shape) => shape.length >= rank && (mayBeEmpty || sizeOf(shape) > 0);
    const earlier = this.#earlier(({ dtype, shape }) => dtypes.includes(dtype) && fits(shape));
    if (earlier) return earlier;
    for (;;) {
      const shape = this.shape();
      if (fits(shape)) return this.fresh(shape, this.dtype(dtypes));
    }
  }

  /** An operand that broadcasts to `x`, and mostly has its dtype. */
  partner(x, dtypes = DTYPES) {
    const allowed = dtypes.includes(x.dtype) && this.dice.chance(0.6) ? [x.dtype] : dtypes;
    const fits = (it) => it !== x && allowed.includes(it.dtype) && broadcastsTo(it.shape, x.shape);
    return this.#earlier(fits) ?? this.fresh(partOf(this.dice, x.shape), this.dtype(allowed));
  }

  axisOf({ shape }) {
    return this.dice.int(0, shape.length - 1);
  }
}

/** An element that may be off by a few roundings of `scale`. */
const near = (value, scale = value) => ({ value, scale: Math.abs(scale) });

/** Every index of a shape, in row-major order. The one array is reused. */
function forEachIndex(shape, visit) {
  const index = shape.map(() => 0);
  for (let position = 0, size = sizeOf(shape); position < size; position++) {
    visit(index, position);
    for (let axis = shape.length - 1; axis >= 0 && ++index[axis] === shape[axis]; axis--)
      index[axis] = 0;
  }
}

/** A sum of floats, by Neumaier's method. */
function total(terms) {
  let [sum, lost] = [0, 0];
  for (const term of terms) {
    const next = sum + term;
    lost += Math.abs(sum) >= Math.abs(term) ? sum - next + term : term - next + sum;
    sum = next;
  }
  return Number.isFinite(sum) ? sum + lost : sum;
}

/** A sum in any order, over `divisor`. */
const nearSum = (terms, divisor = 1) =>
  near(total(terms) / divisor, total(terms.map(Math.abs)) / divisor);

/** Where a partial result may overflow, the order of the terms decides the answer. */
const cannotOverflow = (...operands) =>
  operands.every(({ elements }) =>
    elements.every((x) => !Number.isFinite(x) || Math.abs(x) < 1e15),
  );

const FLOATS = DTYPES.filter(isFloat);
const NUMBERS = DTYPES.filter((dtype) => dtype !== 'bool');
const INTEGERS = NUMBERS.filter((dtype) => !isFloat(dtype));

module.exports = {
  cannotOverflow,
  FLOATS,
  forEachIndex,
  INTEGERS,
  near,
  nearSum,
  NUMBERS,
  Program,
  total,
};
