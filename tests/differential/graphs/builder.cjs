// A random ONNX graph. Every value goes to a pool, from which later nodes read and outputs are
// drawn, so the middle of a pattern often has a second reader.

const { graph, model, TYPES } = require('../../support/onnx.cjs');
const { ints, mapValues, sizeOf } = require('../../support/values.cjs');
const { broadcast, broadcastsTo, diceFor, partOf, range } = require('../dice.cjs');
const { encode } = require('../dtypes.cjs');

/** Sizes that differ from one run of a model to the next. */
const VARIABLES = ['batch', 'length'];
const SIZES = [1, 1, 2, 3, 4, 5, 8, 9, 16, 17, 24, 32, 33, 48, 65];
const MAX_SIZE = 20_000;

/**
 * A value is { name, dtype, shape, isExact }. An exact one has the same bits in every runtime, so it
 * may meet a step, such as a rounding or a comparison. A constant is a plain value.
 */
class Builder {
  #g;
  #pool = [];
  /** For each input, its declared type and a function that makes it for a run. */
  #inputs = {};
  /** The nodes as text. */
  lines = [];

  constructor(seed) {
    this.dice = diceFor(seed);
    this.dtype = this.dice.chance(0.75) ? 'float32' : this.dice.pick('float16', 'float64');
    /** Whether a size is 0 in the second run. */
    this.isEmptied = this.dice.chance(0.08);
    /** Whether it has work for several threads. */
    this.isLarge = this.dice.chance(0.05);
  }

  /** A size that is a number. */
  size(most = this.isLarge ? 65 : 33) {
    const sizes = SIZES.filter((size) => size <= most);
    return this.dice.pick(...(this.isLarge ? sizes.slice(-4) : sizes));
  }

  /** A size that may vary. */
  outerSize(most = 4) {
    return this.dice.chance(0.4) ? this.dice.pick(...VARIABLES) : this.size(most);
  }

  /** Multiples of 1/64, or of less in a narrow range. */
  #element(low, high) {
    return () => low + ((high - low) * this.dice.int(0, 256)) / 256;
  }

  /** Its declaration may hide some fixed sizes from the passes, or even its rank. */
  input(shape, dtype = this.dtype, element = this.#element(-2, 2)) {
    const name = `x${Object.keys(this.#inputs).length}`;
    const odds = this.dice.pick(0, 0, 0.3, 1);
    const axes = shape.map((size, axis) =>
      typeof size === 'number' && this.dice.chance(odds) ? `${name}_${axis}` : size,
    );
    const declared = this.dice.chance(0.04) ? undefined : axes;
    // ONNX Runtime takes float16 in different arrays on different hosts.
    const given = dtype === 'float16' ? 'float32' : dtype;
    const make = (sizes) => {
      const actual = shape.map((size) => sizes[size] ?? size);
      return encode(given, actual, range(sizeOf(actual)).map(element));
    };
    this.#inputs[name] = { type: { dtype: given, shape: declared }, make };
    this.lines.push(`${name}: ${given}[${declared}], given [${shape}]`);
    const x = { name, dtype: given, shape, isExact: true };
    this.#pool.push(x);
    return given === dtype ? x : this.cast(x, dtype);
  }

  /** A size that varies becomes 1. */
  constant(shape, { low = -1, high = 1, dtype = this.dtype, element } = {}) {
    const fixed = shape.map((size) => (typeof size === 'number' ? size : 1));
    return encode(dtype, fixed, range(sizeOf(fixed)).map(element ?? this.#element(low, high)));
  }

  /** One number, now and then with axes, which may be more than its neighbour has. */
  number(x) {
    const rank = this.dice.chance(0.9) ? 0 : this.dice.pick(1, 1, 2, 4);
    return this.constant(Array(rank).fill(1), { element: () => x });
  }

  /** A constant or an input, for sums of `depth` products. */
  weights(shape, depth) {
    const high = 2 ** -Math.round(Math.log2(depth) / 2 - 0.5);
    return this.dice.chance(0.8) && shape.every(Number.isInteger)
      ? this.constant(shape, { low: -high, high })
      : this.input(shape, this.dtype, this.#element(-high, high));
  }

  /** Adds a node. The rest of `type` is that of its first operand, and not exact. */
  node(op, operands, type = {}, attributes = {}) {
    const name = `v${this.lines.length}`;
    const text = (x) =>
      x.name ?? (x.data?.length < 7 ? `${x.data} of [${x.shape}]` : `[${x.shape}]`);
    const settings = JSON.stringify(attributes, (_, item) => (item?.node ? 'graph' : item));
    this.#g[op](...operands.map((x) => x.name ?? x), { ...attributes, name });
    const result = { name, dtype: operands[0].dtype, shape: operands[0].shape, ...type };
    this.lines.push(
      `${name}: [${result.shape}] = ${op}(${operands.map(text).join('; ')}) ${settings}`,
    );
    this.#pool.push(result);
    return result;
  }

  /** Keeps the latest value out of the pool. */
  hidden(x) {
    this.#pool.pop();
    return x;
  }

  /** A node whose operands broadcast. */
  each(op, ...operands) {
    const shape = broadcast(...operands.map((x) => x.shape));
    return this.node(op, operands, { shape, dtype: operands.at(-1).dtype });
  }

  /** The same, with its two operands in either order. */
  either(op, a, b) {
    return this.each(op, ...this.dice.shuffled([a, b]));
  }

  /** A node that only moves the elements of its first operand. */
  move(op, operands, shape, attributes) {
    return this.node(op, operands, { shape, isExact: operands[0].isExact }, attributes);
  }

  transpose(x, perm) {
    const shape = perm.map((axis) => x.shape[axis]);
    return this.move('Transpose', [x], shape, { perm });
  }

  /** Sizes that vary are read from the inputs at run time, as exporters write it. */
  sizes(shape) {
    if (shape.every(Number.isInteger)) return ints(...shape);
    const type = { dtype: 'int64', shape: [1], isExact: true };
    const parts = shape.map((size) => {
      if (Number.isInteger(size)) return ints(size);
      const x = this.dice.pick(...this.#pool.filter((it) => it.shape.includes(size)));
      const all = this.node('Shape', [x], { ...type, shape: [x.shape.length] });
      return this.node('Gather', [all, ints(x.shape.indexOf(size))], type);
    });
    return this.node('Concat', parts, { ...type, shape: [shape.length] }, { axis: 0 });
  }

  reshape(x, shape) {
    return this.move('Reshape', [x, this.sizes(shape)], shape);
  }

  cast(x, dtype) {
    return this.node('Cast', [x], { dtype, isExact: x.isExact }, { to: TYPES[dtype] });
  }

  /** One of the latest floating values that fits, mostly. */
  earlier(fits) {
    const isSmall = ({ shape }) => sizeOf(shape.map((size) => Number(size) || 9)) <= MAX_SIZE;
    const found = this.#pool.filter(
      (x) => x.dtype === this.dtype && x.shape.length <= 5 && isSmall(x) && fits(x),
    );
    if (this.dice.chance(0.15)) return undefined;
    return this.dice.chance(0.6) ? found.at(-1) : this.dice.pick(...found);
  }

  /** A floating value whose last size is a number, and whose rank is one of `ranks`. */
  operand({ ranks = [1, 2, 3, 4], isExact = false } = {}) {
    const fits = (x) =>
      ranks.includes(x.shape.length) && Number.isInteger(x.shape.at(-1)) && (x.isExact || !isExact);
    const outer = () => range(this.dice.pick(...ranks) - 1).map(() => this.outerSize(5));
    return this.earlier(fits) ?? this.input([...outer(), this.size()]);
  }

  /** A constant, an input or an earlier value that broadcasts to `shape`. */
  partner(shape) {
    if (this.dice.chance(0.35)) return this.constant(partOf(this.dice, shape));
    return (
      this.earlier((x) => broadcastsTo(x.shape, shape)) ?? this.input(partOf(this.dice, shape))
    );
  }

  /** A bool input or constant that broadcasts to `shape`. */
  mask(shape) {
    const [part, element] = [partOf(this.dice, shape), () => this.dice.chance(0.7)];
    return this.dice.chance(0.7)
      ? this.input(part, 'bool', element)
      : this.constant(part, { dtype: 'bool', element });
  }

  /** Gives `usual`, or now and then something that a pass must not take for it. */
  orNearly(usual, ...others) {
    return this.dice.chance(0.12) ? this.dice.pick(...others) : usual;
  }

  /** Now and then a shape that `shape` broadcasts to, so that an operand of it enlarges the result. */
  orWider(shape) {
    const stretched = shape.map((size) => (size === 1 ? 3 : size));
    return this.orNearly(shape, stretched, stretched, [2, ...shape].slice(-5));
  }

  /** A nested graph, which may read outer values. `build` gives its outputs. */
  body(inputs, build) {
    const [g, count] = [this.#g, this.#pool.length];
    this.lines.push('{');
    const proto = graph(inputs, (inner) => {
      this.#g = inner;
      return build().map(({ name, dtype }) => [name, { dtype }]);
    });
    this.lines.push('}');
    this.#g = g;
    this.#pool.length = count;
    return proto;
  }

  /** Gives the model that `patterns` make, and inputs of other sizes for each of two runs. */
  finish(patterns) {
    const { dice } = this;
    const types = {};
    let names;
    const build = (g) => {
      this.#g = g;
      const ends = range(dice.int(1, this.dtype === 'float16' ? 2 : 5)).map(() =>
        dice.pick(...patterns)(this),
      );
      const extra = range(dice.pick(0, 0, 1, 3)).map(() => dice.pick(...this.#pool));
      const chosen = [ends.pop(), ...ends.filter(() => dice.chance(0.6)), ...extra];
      const outputs = [...new Set(chosen)].map((x) =>
        x.dtype === 'float16' ? this.cast(x, 'float32') : x,
      );
      names = outputs.map(({ name }) => name);
      this.lines.push(`return ${names}`);
      Object.assign(
        types,
        mapValues(this.#inputs, ({ type }) => type),
      );
      return outputs.map(({ name, dtype }) => [name, { dtype }]);
    };
    const bytes = model(types, build);
    const runs = range(2).map((run) => {
      const sizes = { batch: dice.int(1, 3), length: dice.pick(1, 2, 7, 13) };
      if (run === 1 && this.isEmptied) sizes[dice.pick(...VARIABLES)] = 0;
      return mapValues(this.#inputs, ({ make }) => make(sizes));
    });
    return { bytes, runs, outputs: names };
  }
}

module.exports = { Builder };
