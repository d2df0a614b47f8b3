// GGUF's weight formats, and seeded weights in each.

const { seeded, sizeOf } = require('./values.cjs');

/**
 * A block is `length` weights in `size` bytes, with a float16 scale at byte `scaleAt`. Random bytes
 * decode to about `spread` times the scale. Some formats follow the scale with a second one, for
 * the minimum: `centre` times the first puts the mean at zero.
 */
const WEIGHT_FORMATS = {
  f32: { id: 0, length: 1, size: 4 },
  f16: { id: 1, length: 1, size: 2 },
  bf16: { id: 30, length: 1, size: 2 },
  q4_0: { id: 2, length: 32, size: 18, scaleAt: 0, spread: 4.6 },
  q4_1: { id: 3, length: 32, size: 20, scaleAt: 0, spread: 4.6, centre: -7.5 },
  q5_0: { id: 6, length: 32, size: 22, scaleAt: 0, spread: 9.2 },
  q5_1: { id: 7, length: 32, size: 24, scaleAt: 0, spread: 9.2, centre: -15.5 },
  q8_0: { id: 8, length: 32, size: 34, scaleAt: 0, spread: 74 },
  q2_k: { id: 10, length: 256, size: 84, scaleAt: 80, spread: 14, centre: 1.5 },
  q3_k: { id: 11, length: 256, size: 110, scaleAt: 108, spread: 43 },
  q4_k: { id: 12, length: 256, size: 144, scaleAt: 0, spread: 260, centre: 7.5 },
  q5_k: { id: 13, length: 256, size: 176, scaleAt: 0, spread: 530, centre: 15.5 },
  q6_k: { id: 14, length: 256, size: 210, scaleAt: 208, spread: 1370 },
  iq4_nl: { id: 20, length: 32, size: 18, scaleAt: 0, spread: 68 },
  iq4_xs: { id: 23, length: 256, size: 136, scaleAt: 0, spread: 1260 },
};

const QUANTIZED_FORMATS = Object.keys(WEIGHT_FORMATS).filter(
  (type) => WEIGHT_FORMATS[type].length > 1,
);

const byteLengthOf = (type, shape) =>
  (sizeOf(shape) / WEIGHT_FORMATS[type].length) * WEIGHT_FORMATS[type].size;

const single = new Float32Array(1);
const singleBits = new Uint32Array(single.buffer);

/** The bits of a float16 near `x`, which must be in range. */
function halfBits(x) {
  // This scaling lines float32's exponent up with float16's, subnormals included.
  single[0] = (x < 0 ? -x : x) * 2 ** -112;
  return (singleBits[0] >>> 13) | (x < 0 ? 0x8000 : 0);
}

const WRITE_FLOAT = {
  f32: (bytes, x, at) => bytes.writeFloatLE(x, at),
  f16: (bytes, x, at) => bytes.writeUInt16LE(halfBits(x), at),
  bf16(bytes, x, at) {
    single[0] = x;
    bytes.writeUInt16LE(singleBits[0] >>> 16, at);
  },
};

/** Bytes that decode to weights of about this deviation. Only floats can have a mean. */
function randomWeights(type, shape, { seed = 0, deviation = 1, mean = 0 } = {}) {
  const { size, scaleAt, spread, centre } = WEIGHT_FORMATS[type];
  const next = seeded(seed);
  const bytes = Buffer.alloc(byteLengthOf(type, shape));
  const limit = Math.sqrt(3) * deviation;
  for (let at = 0; at < bytes.length; at += size) {
    const x = (2 * next() - 1) * limit;
    if (type in WRITE_FLOAT) {
      WRITE_FLOAT[type](bytes, mean + x, at);
      continue;
    }
    for (let i = 0; i < size; i++) bytes[at + i] = 256 * next();
    WRITE_FLOAT.f16(bytes, x / spread, at + scaleAt);
    if (centre) WRITE_FLOAT.f16(bytes, (centre * x) / spread, at + scaleAt + 2);
  }
  return bytes;
}

module.exports = { byteLengthOf, QUANTIZED_FORMATS, randomWeights, WEIGHT_FORMATS };
