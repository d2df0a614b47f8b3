// Compares outputs with the tolerances of ONNX's own test runner.

const ABSOLUTE = 1e-7;
const relativeTolerance = (dtype) => (dtype === 'bfloat16' ? 2 ** -6 : 1e-3);

/** The number that the bits of a 16-bit float stand for. */
function decode(bits, fractionBits) {
  const top = 2 ** (15 - fractionBits) - 1;
  const exponent = (bits >> fractionBits) & top;
  const fraction = (bits % 2 ** fractionBits) / 2 ** fractionBits;
  const sign = bits >> 15 ? -1 : 1;
  if (exponent === top) return fraction ? NaN : sign * Infinity;
  return sign * (fraction + Math.min(exponent, 1)) * 2 ** (Math.max(exponent, 1) - (top >> 1));
}

function numbersOf({ dtype, data }) {
  const fractionBits = { float16: 10, bfloat16: 7 }[dtype];
  if (!fractionBits) return data;
  const words = new Uint16Array(data.buffer, data.byteOffset, data.length);
  return Array.from(words, (bits) => decode(bits, fractionBits));
}

/** The dtypes and shapes of a value, as text. */
function describe(value) {
  if (Array.isArray(value)) return `(${value.map(describe).join(', ')})`;
  return value ? `${value.dtype} [${value.shape}]` : String(value);
}

/** Says where two values of the same description differ, if they do. */
function findDifference(actual, expected) {
  if (expected === null) return undefined;
  if (Array.isArray(expected))
    return expected.map((item, i) => findDifference(actual[i], item)).find(Boolean);
  const [got, wanted] = [actual, expected].map(numbersOf);
  const isClose = (a, b) =>
    expected.dtype.includes('float') &&
    Number.isFinite(b) &&
    Math.abs(a - b) <= ABSOLUTE + relativeTolerance(expected.dtype) * Math.abs(b);
  const at = wanted.findIndex((b, i) => !Object.is(got[i], b) && !isClose(got[i], b));
  return at < 0 ? undefined : `element ${at} is ${got[at]}, not ${wanted[at]}`;
}

module.exports = { describe, findDifference };
