// Elementwise steps, also in place.

const { sizeOf } = require('../../support/values.cjs');
const { broadcast } = require('../dice.cjs');
const types = require('../dtypes.cjs');
const { FLOATS, INTEGERS, near, NUMBERS } = require('./program.cjs');

const { bitsOf, convert, DTYPES, floating, isFloat, promote, roundToEven } = types;

function erf(x) {
  if (!(Math.abs(x) < 6)) return Math.sign(x);
  let sum = 0;
  for (let n = 1, term = x; sum + term !== sum; term *= (2 * x * x) / (n += 2)) sum += term;
  return (2 / Math.sqrt(Math.PI)) * Math.exp(-x * x) * sum;
}

function integerPower(base, exponent) {
  if (exponent < 0) return base === 1n || base === -1n ? base ** (-exponent % 2n) : 0n;
  if (exponent === 0n) return 1n;
  return BigInt.asIntN(64, integerPower(base, exponent / 2n) ** 2n * base ** (exponent % 2n));
}

const sigmoid = (x) => 1 / (1 + Math.exp(-x));
const softplus = (x) => Math.max(x, 0) + Math.log1p(Math.exp(-Math.abs(x)));
const maximum = (a, b) => (Number.isNaN(a) || a > b ? a : b);
const minimum = (a, b) => (Number.isNaN(a) || a < b ? a : b);
const isTrue = (x) => Number(x) !== 0;
const whole = (round) => (x) => (typeof x === 'bigint' ? x : round(x));
const byZeroIsZero = (divide) => (a, b) => (b === 0n ? 0n : divide(a, b));
const isPastZero = (a, b) => isTrue(a % b) && a < 0 !== b < 0;
const isShift = (count, dtype) => count >= 0 && count < bitsOf(dtype);

const MATHS = {
  ...Object.fromEntries(
    'exp expm1 log log1p log2 log10 sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh'
      .split(' ')
      .map((name) => [name, (x) => near(Math[name](x))]),
  ),
  sqrt: Math.sqrt,
  reciprocal: (x) => 1 / x,
  rsqrt: (x) => near(1 / Math.sqrt(x)),
  erf: (x) => near(erf(x)),
  sigmoid: (x) => near(sigmoid(x)),
  softplus: (x) => near(softplus(x)),
  logSigmoid: (x) => near(-softplus(-x)),
  div: (a, b) => a / b,
  atan2: (a, b) => near(Math.atan2(a, b)),
};

/** Their formulas say nothing at an infinity. */
const GATES = {
  silu: (x) => near(x * sigmoid(x), Math.max(x, 1)),
  gelu: (x) => near((x / 2) * (1 + erf(x / Math.SQRT2)), Math.max(x, 1)),
  mish: (x) => near(x * Math.tanh(softplus(x)), Math.max(x, 1)),
  hardSwish: (x) => near(x * (Math.min(Math.max(x + 3, 0), 6) / 6), Math.max(x, 1)),
};

/** Each row has the dtypes that it takes, its rule for the result's, and its ops. */
const TABLE = [
  [DTYPES, floating, MATHS],
  [FLOATS, floating, GATES, (x) => x.elements.every((it) => Math.abs(it) !== Infinity)],
  [DTYPES, promote, { add: (a, b) => a + b, mul: (a, b) => a * b, maximum, minimum }],
  [DTYPES, promote, { clip: (x, low, high) => minimum(maximum(x, low), high) }],
  [
    NUMBERS,
    promote,
    {
      sub: (a, b) => a - b,
      neg: (x) => -x,
      abs: (x) => (x < 0 ? -x : x),
      sign: (x) => (x > 0 ? 1 : x < 0 ? -1n : x),
      square: (x) => x * x,
      relu: (x) => (x < 0 ? 0 : x),
      floor: whole(Math.floor),
      ceil: whole(Math.ceil),
      trunc: whole(Math.trunc),
      round: whole(roundToEven),
      fmod: byZeroIsZero((a, b) => a % b),
      mod: byZeroIsZero((a, b) => (isPastZero(a, b) ? (a % b) + b : a % b)),
    },
  ],
  [
    FLOATS,
    promote,
    // C, unlike JavaScript, gives 1 for 1 to any power, and for -1 to an infinite one.
    { pow: (a, b) => near(a === 1 || (a === -1 && Math.abs(b) === Infinity) ? 1 : a ** b) },
  ],
  [
    INTEGERS.filter((dtype) => dtype !== 'uint64'),
    promote,
    {
      truncDiv: byZeroIsZero((a, b) => a / b),
      floorDiv: byZeroIsZero((a, b) => a / b - BigInt(isPastZero(a, b))),
      pow: integerPower,
      bitwiseAnd: (a, b) => a & b,
      bitwiseOr: (a, b) => a | b,
      bitwiseXor: (a, b) => a ^ b,
      bitwiseNot: (x) => ~x,
      leftShift(a, b) {
        return isShift(b, this.dtype) ? a << b : 0n;
      },
      rightShift(a, b) {
        return a >> (isShift(b, this.dtype) ? b : 64n);
      },
    },
  ],
];

const TESTS = {
  eq: (a, b) => a === b,
  ne: (a, b) => a !== b,
  lt: (a, b) => a < b,
  le: (a, b) => a <= b,
  gt: (a, b) => a > b,
  ge: (a, b) => a >= b,
  logicalAnd: (a, b) => isTrue(a) && isTrue(b),
  logicalOr: (a, b) => isTrue(a) || isTrue(b),
  logicalXor: (a, b) => isTrue(a) !== isTrue(b),
  logicalNot: (x) => !isTrue(x),
  isNaN: (x) => Number.isNaN(x),
  isFinite: (x) => Number.isFinite(Number(x)),
};

function operandsFor(p, count, dtypes) {
  const x = p.operand({ dtypes });
  return p.dice.shuffled([x, ...Array.from({ length: count - 1 }, () => p.partner(x, dtypes))]);
}

const dtypesOf = (operands) => operands.map(({ dtype }) => dtype);

function pointwise(name, operands, dtype, element) {
  return {
    name,
    dtype,
    shape: broadcast(...operands.map(({ shape }) => shape)),
    operands,
    call: (x, ...rest) => x[name](...rest),
    reference:
      (...values) =>
      (index) =>
        element(values.map((x) => x.at(index))),
  };
}

/** Small operands meet every op of a row, so that few programs cover each op in each dtype. */
function arithmetic(p) {
  const [dtypes, rule, ops, accepts] = p.dice.pick(...TABLE);
  const rows = p.dice.shuffled(Object.entries(ops));
  const all = operandsFor(p, Math.max(...rows.map(([, op]) => op.length)), dtypes);
  for (const [name, op] of all.every(({ shape }) => sizeOf(shape) <= 500) ? rows : [rows[0]]) {
    const operands = all.slice(0, op.length);
    const dtype = rule(dtypesOf(operands).reduce((a, b) => promote(a, b)));
    const element = (values) => op.call({ dtype }, ...values.map((x) => convert(dtype, x)));
    p.add({ ...pointwise(name, operands, dtype, element), accepts });
  }
}

function comparison(p) {
  const [name, op] = p.dice.pick(...Object.entries(TESTS));
  const operands = operandsFor(p, op.length, DTYPES);
  // Integers are compared exactly, even where no dtype holds both.
  const common = dtypesOf(operands).some(isFloat) && promote(...dtypesOf(operands));
  const element = (values) => op(...values.map((x) => (common ? convert(common, x) : x)));
  p.add(pointwise(name, operands, 'bool', element));
}

function where(p) {
  const [a, b] = operandsFor(p, 2, DTYPES);
  const operands = [p.partner(a, ['bool']), a, b];
  p.add(pointwise('where', operands, promote(a.dtype, b.dtype), ([c, x, y]) => (c ? x : y)));
}

function cast(p) {
  const dtype = p.dtype();
  p.add({ ...pointwise('cast', [p.operand()], dtype, ([x]) => x), call: (x) => x.cast(dtype) });
}

function withNumber(p) {
  const x = p.operand({ dtypes: NUMBERS });
  const number = isFloat(x.dtype) ? p.dice.pick(0.5, -3, 2) : p.dice.int(0, 127);
  const step = pointwise(`mul by ${number}`, [x], x.dtype, ([a]) => a * convert(x.dtype, number));
  p.add({ ...step, call: (a) => a.mul(number) });
}

/** Adds to every second position of a copy: another operand, or those positions in reverse. */
function inPlace(p) {
  const x = p.operand({ dtypes: NUMBERS, rank: 1 });
  const axis = p.axisOf(x);
  const count = Math.ceil(x.shape[axis] / 2);
  const other = p.dice.chance(0.5) && p.fresh(x.shape.with(axis, count), x.dtype);
  p.add({
    name: `add_ along ${axis}`,
    dtype: x.dtype,
    shape: x.shape,
    operands: other ? [x, other] : [x],
    call(a, b) {
      const copy = a.clone();
      const target = copy.slice(...x.shape.map((_, i) => [null, null, i === axis ? 2 : 1]));
      target.add_(b ?? target.flip(axis));
      return copy;
    },
    reference: (a, b) => (index) => {
      const i = index[axis];
      if (i % 2 !== 0) return a.at(index);
      const term = b?.at(index.with(axis, i / 2)) ?? a.at(index.with(axis, 2 * count - 2 - i));
      return a.at(index) + term;
    },
  });
}

module.exports = [...Array(10).fill(arithmetic), comparison, where, cast, withNumber, inPlace];
