// The dtypes of docs/tensors.md in scalar JavaScript. An integer or a bool is a bigint here.

const { ARRAYS } = require('../support/values.cjs');

/** The bits of the fraction, and the largest exponent. */
const FLOATS = { float16: [10, 15], bfloat16: [7, 127], float32: [23, 127], float64: [52, 1023] };
const DTYPES = Object.keys(ARRAYS);

const isFloat = (dtype) => dtype in FLOATS;
const isSigned = (dtype) => dtype.startsWith('int');
const bitsOf = (dtype) => 8 * ARRAYS[dtype].BYTES_PER_ELEMENT;
const digitsOf = (dtype) =>
  isFloat(dtype) ? FLOATS[dtype][0] + 1 : dtype === 'bool' ? 1 : bitsOf(dtype) - isSigned(dtype);

function holds(wide, dtype) {
  if (digitsOf(wide) < digitsOf(dtype)) return false;
  if (isFloat(dtype)) return isFloat(wide) && FLOATS[wide][1] >= FLOATS[dtype][1];
  return !isSigned(dtype) || isSigned(wide) || isFloat(wide);
}

/** The smallest dtype that holds all of them, or else float64. */
function promote(...dtypes) {
  const candidates = DTYPES.filter(
    (wide) => isFloat(wide) === dtypes.some(isFloat) && dtypes.every((it) => holds(wide, it)),
  );
  const rankOf = (dtype) => bitsOf(dtype) - dtypes.includes(dtype);
  return candidates.sort((a, b) => rankOf(a) - rankOf(b))[0] ?? 'float64';
}

const floating = (dtype) => (isFloat(dtype) ? dtype : promote(dtype, 'float32'));

function roundToEven(x) {
  const up = Math.round(x);
  return up - x === 0.5 && up % 2 !== 0 ? up - 1 : up;
}

/** The exponent of a finite number in a floating dtype, where subnormal numbers share the least. */
const exponentOf = (x, dtype) => Math.max(Math.floor(Math.log2(Math.abs(x))), 1 - FLOATS[dtype][1]);

function roundTo(dtype, x) {
  if (dtype === 'float64' || !Number.isFinite(x)) return x;
  if (dtype === 'float32') return Math.fround(x);
  const [fraction, most] = FLOATS[dtype];
  const unit = 2 ** (exponentOf(x, dtype) - fraction);
  const rounded = roundToEven(x / unit) * unit;
  return Math.abs(rounded) >= 2 ** (most + 1) ? rounded * Infinity : rounded;
}

function saturated(dtype, x) {
  const half = 1n << (dtype === 'uint32' || bitsOf(dtype) === 64 ? 63n : 31n);
  const [low, high] = dtype === 'uint64' ? [0n, 2n * half - 1n] : [-half, half - 1n];
  return x <= low ? low : x >= high ? high : BigInt(Math.trunc(x || 0));
}

/** What `cast` makes of an element. */
function convert(dtype, x) {
  if (dtype === 'bool') return Number(x) === 0 ? 0n : 1n;
  if (isFloat(dtype)) return roundTo(dtype, Number(x));
  const whole = typeof x === 'bigint' ? x : saturated(dtype, x);
  return (isSigned(dtype) ? BigInt.asIntN : BigInt.asUintN)(bitsOf(dtype), whole);
}

function halfToBits(dtype, x) {
  const [fraction, most] = FLOATS[dtype];
  const sign = x < 0 || Object.is(x, -0) ? 0x8000 : 0;
  if (!Number.isFinite(x)) return Number.isNaN(x) ? 0x7fff : sign | ((2 * most + 1) << fraction);
  const exponent = exponentOf(x, dtype);
  return sign | (((exponent + most - 1) << fraction) + Math.abs(x) / 2 ** (exponent - fraction));
}

function halfFromBits(dtype, bits) {
  const [fraction, most] = FLOATS[dtype];
  const [field, rest] = [(bits & 0x7fff) >> fraction, (bits % 2 ** fraction) / 2 ** fraction];
  const sign = bits & 0x8000 ? -1 : 1;
  if (field === 2 * most + 1) return rest === 0 ? sign * Infinity : NaN;
  return sign * (field === 0 ? 2 * rest : 1 + rest) * 2 ** (field - most);
}

/** A plain value, with each element converted. */
function encode(dtype, shape, elements) {
  const stored = dtype.endsWith('float16')
    ? (x) => halfToBits(dtype, x)
    : dtype.endsWith('int64')
      ? BigInt
      : Number;
  return { dtype, shape, data: new ARRAYS[dtype](elements.map((x) => stored(convert(dtype, x)))) };
}

function decode({ dtype, data }) {
  const half = (bits) => halfFromBits(dtype, bits);
  return [...data].map(dtype.endsWith('float16') ? half : isFloat(dtype) ? Number : BigInt);
}

module.exports = {
  bitsOf,
  convert,
  decode,
  DTYPES,
  encode,
  floating,
  isFloat,
  isSigned,
  promote,
  roundTo,
  roundToEven,
};
