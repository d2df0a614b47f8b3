// What quantisers write. Scales are powers of two, and only exact values are rounded, so that no
// runtime may land on another level.

const { range } = require('../dice.cjs');
const { activation, convolutionOn, epilogue, product } = require('./fused.cjs');

/** Makes constants and inputs of bytes, with the scale and zero point that go with them. */
function levels(b, dtype = b.dice.pick('uint8', 'int8')) {
  const low = dtype === 'int8' ? -128 : 0;
  const element = () => b.dice.int(low, low + 255);
  return {
    dtype,
    constant: (shape) => b.constant(shape, { dtype, element }),
    input: (shape) => b.input(shape, dtype, element),
    zero: (shape) => b.constant(shape, { dtype, element: () => low + b.dice.int(100, 150) }),
    scale: (shape, bits) => b.constant(shape, { element: () => 2 ** -b.dice.int(bits, bits + 1) }),
  };
}

const dequantize = (b, x, step, attributes) =>
  b.node('DequantizeLinear', [x, ...step], { dtype: 'float32', isExact: true }, attributes);

function rounded(b, x = b.operand({ isExact: true })) {
  const { dtype, scale, zero } = levels(b);
  const step = [scale([], 5), zero([])];
  const bytes = b.node('QuantizeLinear', [x, ...step], { dtype, isExact: true });
  return dequantize(b, bytes, b.orNearly(step, [step[0], zero([])], [scale([], 4), step[1]]));
}

/** A weight with one scale, or with one for each position of `axis` or, by mistake, of another. */
function weight(b, shape, axis) {
  const { constant, scale, zero } = levels(b);
  const along = b.orNearly(axis, 1 - axis);
  const each = b.dice.chance(0.5) ? [shape[along]] : [];
  return dequantize(b, constant(shape), [scale(each, 9), zero(each)], { axis: along });
}

function dequantizedLinear(b) {
  const x = b.orNearly(true, false) ? rounded(b) : b.operand();
  const [depth, columns] = [x.shape.at(-1), b.size()];
  const right = b.dice.chance(0.3)
    ? b.transpose(weight(b, [columns, depth], 0), [1, 0])
    : weight(b, [depth, columns], 1);
  const y = product(b, x, right);
  return x.isExact && b.dice.chance(0.3) ? rounded(b, y) : epilogue(b, y);
}

function dequantizedConvolution(b) {
  const { x, filters, shape, attributes } = convolutionOn(b, (sizes) => rounded(b, b.input(sizes)));
  const bias = b.dice.chance(0.5) ? [b.constant([filters[0]])] : [];
  const y = b.node('Conv', [x, weight(b, filters, 0), ...bias], { shape }, attributes);
  return epilogue(b, y, 1 - shape.length);
}

/** Turns integer sums into floats, with a factor that a pass may or may not take in. */
function rescaled(b, sums, axis) {
  const { scale } = levels(b);
  const column = sums.shape.slice(axis).fill(1, 1);
  const shape = b.dice.pick([], [], column, b.orNearly([1], sums.shape.slice(-1), [1, 1, 1, 1]));
  const converted = b.hidden(b.cast(sums, 'float32'));
  return epilogue(b, b.either('Mul', converted, scale(shape, 16)), axis);
}

function integerLinear(b) {
  const [left, right] = [levels(b, 'uint8'), levels(b)];
  const [depth, columns] = [b.size(), b.size()];
  const x = left.input([...range(b.dice.int(1, 3)).map(() => b.outerSize()), depth]);
  const zeros = [b.dice.pick(left.zero, left.input)([]), right.zero(b.dice.pick([], [columns]))];
  const operands = [x, right.constant([depth, columns]), ...zeros];
  const type = { dtype: 'int32', shape: x.shape.with(-1, columns) };
  return rescaled(b, b.node('MatMulInteger', operands, type), -1);
}

function integerConvolution(b) {
  const bytes = levels(b, 'uint8');
  const { x, filters, shape, attributes } = convolutionOn(b, bytes.input);
  const operands = [x, bytes.constant(filters), bytes.zero([]), bytes.zero([])];
  const sums = b.node('ConvInteger', operands, { dtype: 'int32', shape }, attributes);
  return rescaled(b, sums, 1 - shape.length);
}

function functionOfBytes(b) {
  const x = rounded(b);
  return b.either(
    'Mul',
    activation(b, activation(b, x)),
    b.orNearly(true, false) ? x : rounded(b, x),
  );
}

function embedding(b) {
  const table = weight(b, [b.size(), b.size()], 0);
  const axis = b.orNearly(0, 1);
  const size = table.shape[axis];
  const indices = b.input([b.outerSize()], 'int64', () => b.dice.int(-size, size - 1));
  return b.move('Gather', [table, indices], table.shape.with(axis, indices.shape[0]), { axis });
}

const PATTERNS = [
  rounded,
  dequantizedLinear,
  dequantizedConvolution,
  integerLinear,
  integerConvolution,
  functionOfBytes,
  embedding,
];

module.exports = { PATTERNS };
