// Plain values for tests: { dtype, shape, data }, with `data` a typed array.

const ARRAYS = {
  bool: Uint8Array,
  uint8: Uint8Array,
  uint16: Uint16Array,
  uint32: Uint32Array,
  uint64: BigUint64Array,
  int8: Int8Array,
  int16: Int16Array,
  int32: Int32Array,
  int64: BigInt64Array,
  float16: Uint16Array,
  bfloat16: Uint16Array,
  float32: Float32Array,
  float64: Float64Array,
};

const sizeOf = (shape) => shape.reduce((a, b) => a * b, 1);

function value(dtype, shape, elements) {
  return {
    dtype,
    shape,
    data: ARRAYS[dtype].from(elements, dtype.endsWith('int64') ? BigInt : Number),
  };
}

/** A repeatable stream of numbers in [0, 1). */
function seeded(seed) {
  let state = Math.imul(seed + 1, 0x9e3779b1) || 1;
  return () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) / 2 ** 32;
  };
}

/** Uniform in [low, high). */
function random(
  shape,
  { seed = sizeOf(shape) + shape.length, dtype = 'float32', low = -1, high = 1 } = {},
) {
  const next = seeded(seed);
  const round = dtype.startsWith('float') ? (x) => x : Math.floor;
  return value(
    dtype,
    shape,
    Array.from({ length: sizeOf(shape) }, () => round(low + (high - low) * next())),
  );
}

const ints = (...elements) => value('int64', [elements.length], elements);
const scalar = (element, dtype = 'float32') => value(dtype, [], [element]);

function mapValues(object, transform) {
  return Object.fromEntries(Object.entries(object).map(([key, item]) => [key, transform(item)]));
}

/** The largest difference. NaN matches only NaN, and an infinity only itself. */
function maxDifference(actual, expected) {
  if (actual.length !== expected.length) return Infinity;
  let worst = 0;
  for (let i = 0; i < actual.length; i++) {
    const [a, b] = [actual[i], expected[i]];
    if (Object.is(a, b)) continue;
    const difference = typeof a === typeof b ? Number(a - b) : Number(a) - Number(b);
    worst = Number.isNaN(difference) ? Infinity : Math.max(worst, Math.abs(difference));
  }
  return worst;
}

/** The largest difference, as a share of the largest finite expected value. */
function relativeError(actual, expected) {
  let scale = 0;
  for (const element of expected) {
    if (Number.isFinite(Number(element))) scale = Math.max(scale, Math.abs(Number(element)));
  }
  return maxDifference(actual, expected) / (scale || 1);
}

module.exports = {
  ARRAYS,
  ints,
  mapValues,
  maxDifference,
  random,
  relativeError,
  scalar,
  seeded,
  sizeOf,
  value,
};
