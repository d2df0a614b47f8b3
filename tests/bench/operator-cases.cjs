// The ONNX operators that are timed, each as a model of one node. A row is the operator, its dtypes,
// its operands, and any sets of attributes. An operand with data is a constant, and one without is
// an input. Among the attributes, `note` only labels the row, `gives` is the output's dtype, and
// `opset` and `tolerance` replace the usual ones.

const { ints, random, scalar, sizeOf, value } = require('../support/values.cjs');

const SIZES = {
  tiny: [1, 4, 4, 4],
  odd: [3, 12, 17, 23],
  large: [2, 32, 64, 64],
  tenfold: [2, 32, 160, 256],
};

const F32 = ['float32'];
const FLOATS = ['float32', 'float16'];
const SIGNED = ['float32', 'int64', 'int32'];
const NUMBERS = [...FLOATS, 'int64', 'int32', 'uint8'];
const WIDTHS = ['float32', 'float16', 'int64', 'uint8'];
const BOOL = ['bool'];

/** From 1/8 to 2. */
const HALF_BITS = { dtype: 'uint16', low: 0x3000, high: 0x4000 };
const RANGES = { bool: [0, 2], uint8: [1, 16], int8: [-8, 8], int32: [1, 999], int64: [1, 999] };
const input = (dtype, shape, [low, high] = RANGES[dtype] ?? [-2, 2]) => ({
  dtype,
  shape,
  low,
  high,
});
const like = (x, shape = x.shape) => input(x.dtype, shape);
const within = (x, low, high) => ({ ...x, low, high });
const places = (shape, size) => input('int64', shape, [0, size]);
const weights = (...shape) => random(shape, { low: 0.01, high: 0.1 });
const matrix = (x) => like(x, [sizeOf(x.shape.slice(0, 3)), x.shape[3]]);
const tokens = (x, [n, c, h, w] = x.shape) => like(x, [n, (h * w) >> 2, 4 * c]);
const floats = (...elements) => value('float32', [elements.length], elements);
const each = (name, ...choices) => choices.map((choice) => ({ [name]: choice }));
const rows = (names, ...rest) => names.split(' ').map((name) => [name, ...rest]);

const one = (x) => [x];
const two = (x) => [x, x];
const along = (axes) => (x) => [x, ints(...axes)];
const scaled = (scale) => (x) => [x, '', floats(1, 1, scale, scale)];
const perChannel = (count) => (x, _, c) => [x, ...Array(count).fill(weights(c))];
const filtered = (size) => (x, _, c) => [x, weights(c, c, size, size)];
const quantised = (dtype) => [scalar(0.05), scalar(3, dtype)];
const recurrent = (gates) => (x, n, c, h, w) => [
  like(x, [(h * w) >> 4, n, c]),
  weights(1, gates * 32, c),
  weights(1, gates * 32, 32),
];
/** Sequences whose length does not grow with the image, since attention is quadratic in it. */
const sequences = (x, [n, c, h, w] = x.shape) => like(x, [Math.ceil((h * w) / 64), n * c, 64]);
const signal = (x, [n, c, h, w] = x.shape) => like(x, [n, c, h * w]);
const bytes = (...shape) => random(shape, input('int8'));
/** Each operand, and then the result, with a scale and a zero point. */
const linearly = (...operands) => [
  ...operands.flatMap((x) => [x, ...quantised(x.dtype)]),
  ...quantised('uint8'),
];
const CONTRIB = { domain: 'com.microsoft' };
/** A quantised result may round the other way. */
const ROUNDED = { tolerance: 0.15 };
const BOOLEAN = { gives: 'bool' };
const INDICES = { gives: 'int64' };
const PADDED = { pads: [1, 1, 1, 1] };
const WINDOWS = [
  { kernel_shape: [2, 2], strides: [2, 2] },
  { kernel_shape: [3, 3], ...PADDED },
];
const ORDERS = [
  [0, 2, 3, 1],
  [0, 3, 1, 2],
  [0, 2, 1, 3],
];

// prettier-ignore
const TABLE = [
  ...rows('Abs Neg Sign', SIGNED, one),
  ...rows('Relu Sigmoid Tanh Erf', FLOATS, one),
  ...rows('Exp Sin Cos Tan Atan Sinh Cosh Asinh Floor Ceil Round Reciprocal', F32, one),
  ...rows('Elu Selu Celu LeakyRelu HardSigmoid HardSwish Softplus Softsign Mish Shrink ThresholdedRelu', F32, one),
  ...rows('Sqrt Log Acosh', F32, (x) => [within(x, 1, 9)]),
  ...rows('Asin Acos Atanh', F32, (x) => [within(x, -0.9, 0.9)]),
  ...rows('IsNaN IsInf', F32, one, BOOLEAN),
  ['Gelu', F32, one, ...each('approximate', 'none', 'tanh')],
  ['PRelu', F32, (x, _, c) => [x, weights(c, 1, 1)]],
  ['Clip', [...SIGNED, 'uint8'], (x) => [x, scalar(1, x.dtype), scalar(6, x.dtype)]],
  ...rows('Add Max', NUMBERS, two),
  ...rows('Sub Mul Min Div', SIGNED, two),
  ...rows('Sum Mean', F32, (x) => [x, x, x]),
  ['Add', SIGNED, (x, n, c, h, w) => [x, like(x, [w])], { note: 'a row' }],
  ['Mul', SIGNED, (x, n, c, h) => [x, like(x, [c, h, 1])], { note: 'a column' }],
  ['Mul', F32, (x) => [like(x, [sizeOf(x.shape) >> 1, 2]), like(x, [sizeOf(x.shape) >> 1, 1])], { note: 'pairs' }],
  ...rows('Div Pow', SIGNED, (x) => [x, scalar(2, x.dtype)], { note: 'by 2' }),
  ['Pow', F32, (x) => [within(x, 1, 9), x]],
  ...rows('Exp Tanh Sigmoid Erf Sin', ['float64'], one),
  ['Pow', ['float64'], (x) => [within(x, 1, 9), x]],
  ['Swish', F32, one, { opset: 24 }],
  ['QuickGelu', F32, one, CONTRIB],
  ...rows('BiasGelu FastGelu', F32, (x, n, c, h, w) => [x, weights(w)], CONTRIB),
  ['Mod', ['int64', 'int32', 'uint8'], two],
  ['Mod', F32, two, { fmod: 1 }],
  ...rows('Equal Greater', SIGNED, two, BOOLEAN),
  ...rows('Less LessOrEqual GreaterOrEqual', F32, two, BOOLEAN),
  ...rows('And Or Xor Equal', BOOL, two),
  ['Not', BOOL, one],
  ...rows('BitwiseAnd BitwiseOr BitwiseXor', ['int32', 'uint8'], two),
  ['BitwiseNot', ['int32', 'uint8'], one],
  ['BitShift', ['uint8'], (x) => [x, within(x, 0, 8)], { direction: 'RIGHT' }],
  ['Where', NUMBERS, (x) => [input('bool', x.shape), x, x]],
  ['Cast', ['float16', 'int64', 'int32', 'uint8', 'bool'], one, { to: 1, gives: 'float32' }],
  ['Cast', F32, (x) => [within(x, 0, 9)], { to: 10, gives: 'float16' }, { to: 2, gives: 'uint8' }],
  ['Cast', ['float32', 'int32', 'bool'], one, { to: 7, ...INDICES }],
  ['Cast', ['float32', 'int64', 'uint8'], one, { to: 9, ...BOOLEAN }],
  ['Cast', ['int64'], one, { to: 6, gives: 'int32' }],

  ...[[3], [1], [2, 3], [0, 2]].flatMap((axes) => rows('ReduceSum ReduceMax', SIGNED, along(axes), { note: `axes ${axes}` })),
  ...rows('ReduceMean ReduceMin', [...FLOATS, 'int32'], along([3])),
  ['ReduceMax', ['uint8'], along([3])],
  ...rows('ReduceL1 ReduceL2 ReduceSumSquare ReduceLogSumExp', F32, along([3])),
  ...rows('ReduceProd ReduceLogSum', F32, (x) => [within(x, 0.9, 1.1), ints(3)]),
  ['ArgMax', ['float32', 'int32', 'uint8'], one, { axis: 1, ...INDICES }, { axis: 3, ...INDICES }],
  ['ArgMin', F32, one, { axis: 3, select_last_index: 1, ...INDICES }],
  ...[1, 3].map((axis) => ['CumSum', SIGNED, (x) => [x, scalar(axis, 'int64')], { note: `axis ${axis}` }]),
  ['CumSum', F32, (x) => [x, scalar(3, 'int64')], { exclusive: 1, reverse: 1 }],
  ['TopK', ['float32', 'int64'], (x) => [x, ints(3)], ...[1, 3].map((axis) => ({ axis, outputs: 2 }))],
  ['TopK', F32, (x) => [like(x, [sizeOf(x.shape)]), ints(50)], { note: '50 of all', outputs: 2 }],
  ['TopK', F32, (x) => [x, ints(1)], { note: 'the best', outputs: 2 }],
  ['Unique', ['float32', 'int64'], one],
  ['NonZero', ['float32', 'bool'], one, INDICES],
  ...rows('Softmax LogSoftmax Hardmax LpNormalization', F32, one, ...each('axis', 1, 3)),
  ['Softmax', ['float16'], one],
  ['LayerNormalization', F32, (x, n, c, h, w) => [x, weights(w), weights(w)]],
  ['RMSNormalization', F32, (x, n, c, h, w) => [x, weights(w)], { opset: 23 }],
  ...rows('SkipLayerNormalization SkipSimplifiedLayerNormalization', F32, (x, n, c) => [...two(tokens(x)), weights(4 * c)], CONTRIB),
  ['EmbedLayerNormalization', ['int32'], (x) => [input('int32', sequences(x).shape.slice(0, 2), [0, 99]), '', weights(99, 64), weights(64, 64), '', weights(64), weights(64)], { gives: 'float32', outputs: 2, ...CONTRIB }],
  ...rows('SoftmaxCrossEntropyLoss NegativeLogLikelihoodLoss', F32, (x, n, c, h, w) => [matrix(x), places([n * c * h], w)], { reduction: 'none' }),
  ['BatchNormalization', F32, perChannel(4)],
  ['InstanceNormalization', F32, perChannel(2)],
  ['GroupNormalization', F32, perChannel(2), { num_groups: 2 }],
  ['MeanVarianceNormalization', F32, one],
  ['LRN', F32, one, { size: 5 }],

  ['Transpose', WIDTHS, one, ...each('perm', ...ORDERS)],
  ['Transpose', ['float32', 'uint8'], (x) => [like(x, [sizeOf(x.shape) >> 2, 3])], { note: 'from RGB' }],
  ['Transpose', ['float32', 'uint8'], (x) => [like(x, [3, sizeOf(x.shape) >> 2])], { note: 'to RGB' }],
  ['Concat', WIDTHS, two, ...each('axis', 1, 3)],
  ['Concat', F32, (x) => two(like(x, [sizeOf(x.shape), 1])), { axis: 1, note: 'columns' }],
  ['Split', F32, one, ...[1, 3].map((axis) => ({ axis, num_outputs: 2, outputs: 2 }))],
  ...[1, 2, -1].map((step) => ['Slice', ['float32', 'uint8'], (x) => [x, ...(step > 0 ? [1, 9999] : [-1, -9999]).map((end) => ints(end)), ints(3), ints(step)], { note: `step ${step}` }]),
  ['Expand', WIDTHS, (x, n, c, h) => [like(x, [c, h, 1]), ints(...x.shape)]],
  ['Tile', F32, along([1, 2, 1, 2])],
  ['Pad', ['float32', 'uint8'], along([0, 0, 1, 1, 0, 0, 1, 1]), ...each('mode', 'constant', 'reflect', 'edge', 'wrap')],
  ['Trilu', ['float32', 'int64', 'bool'], one],
  ['DepthToSpace', F32, one, { blocksize: 2 }, { blocksize: 2, mode: 'CRD' }],
  ['SpaceToDepth', F32, (x, n, c, h, w) => [like(x, [n, c, h & ~1, w & ~1])], { blocksize: 2 }],
  ['ReverseSequence', F32, (x, n, c) => [x, input('int64', [n], [1, c])], { batch_axis: 0, time_axis: 1 }],
  ['CenterCropPad', F32, (x, n, c, h, w) => [x, ints(n, c, h - 2, w + 2)]],
  ['EyeLike', F32, (x) => [matrix(x)]],
  ...[1, 3].map((axis) => ['Gather', WIDTHS, (x) => [x, places([x.shape[axis]], x.shape[axis])], { axis }]),
  ...[1, 3].map((axis) => ['GatherElements', F32, (x) => [x, places(x.shape, x.shape[axis])], { axis }]),
  ['GatherND', F32, (x, n, c, h) => [x, places([c * h, 3], n)], { note: 'rows' }],
  ['GatherND', F32, (x) => [x, places([sizeOf(x.shape) >> 2, 4], x.shape[0])], { note: 'elements' }],
  ['ScatterElements', ['float32', 'int64'], (x) => [x, places(x.shape, x.shape[3]), x], ...['none', 'add', 'max'].map((reduction) => ({ axis: 3, reduction }))],
  ['ScatterND', F32, (x, n, c, h, w) => [x, places([c * h, 3], n), like(x, [c * h, w])], { reduction: 'add' }],
  ['Compress', F32, (x) => [x, input('bool', [sizeOf(x.shape)])]],
  ['OneHot', ['int64'], (x, n, c, h, w) => [places([n, c, h], w), scalar(w, 'int64'), floats(0, 1)], { gives: 'float32' }],

  ...[2, 0.5].map((scale) => ['Resize', F32, scaled(scale), ...['nearest', 'linear', 'cubic'].map((mode) => ({ mode, note: `by ${scale}` }))]),
  ['Resize', F32, scaled(0.5), { mode: 'linear', antialias: 1 }],
  ['Resize', ['float16', 'uint8', 'int32'], scaled(2), { mode: 'nearest' }],
  ['GridSample', F32, (x, n, c, h, w) => [x, input('float32', [n, h, w, 2], [-1, 1])], ...each('mode', 'linear', 'nearest', 'cubic')],
  ['AffineGrid', F32, (x, n) => [like(x, [n, 2, 3]), ints(...x.shape)]],
  ['RoiAlign', F32, (x, n, c, h, w) => [x, value('float32', [h, 4], Array(h).fill([0, 1, w / 2, h - 1]).flat()), places([h], n)], { output_height: 7, output_width: 7, sampling_ratio: 2 }],
  ['NonMaxSuppression', F32, (x, n, c, h, w) => [within(like(x, [1, h * w, 4]), 0, 99), like(x, [1, 2, h * w]), ints(100), floats(0.5)], INDICES],
  ...rows('MaxPool AveragePool LpPool', F32, one, ...WINDOWS),
  ['MaxPool', ['uint8'], one, WINDOWS[0]],
  ...rows('GlobalAveragePool GlobalMaxPool GlobalLpPool', F32, one),
  ['MaxRoiPool', F32, (x, n, c, h, w) => [x, value('float32', [16, 5], Array(16).fill([0, 0, 1, w >> 1, h - 1]).flat())], { pooled_shape: [2, 2] }],
  ['MaxUnpool', F32, (x) => [x, places(x.shape, 4 * sizeOf(x.shape))], WINDOWS[0]],
  ['Col2Im', F32, (x, n, c, h, w) => [like(x, [n, c, h * w]), ints(h + 1, w + 1), ints(2, 2)]],

  ['Conv', F32, filtered(1), { note: '1x1' }],
  ['Conv', F32, filtered(3), PADDED, { strides: [2, 2] }],
  ['ConvTranspose', F32, filtered(2), { strides: [2, 2] }],
  ['Conv', F32, (x, n, c, h, w) => [like(x, [n, 32, h, (w * c) >> 5 || 1]), weights(32, 1, 3, 3)], { group: 32, ...PADDED }],
  ['Conv', F32, (x, _, c) => [signal(x), weights(c, c, 5)], { dilations: [3] }],
  ['ConvTranspose', F32, filtered(4), { strides: [2, 2], ...PADDED }],
  ['ConvTranspose', F32, (x, _, c) => [signal(x), weights(c, c >> 1, 16)], { strides: [8], pads: [4, 4] }],
  ['ConvTranspose', F32, (x, _, c) => [signal(x), weights(c, 1, 20)], { strides: [5], note: 'to one channel' }],
  ['DeformConv', F32, (x, n, c, h, w) => [x, weights(c, c, 3, 3), like(x, [n, 18, h, w])], PADDED],
  ['QLinearConv', ['uint8'], (x, _, c) => linearly(x, bytes(c, c, 3, 3)), ROUNDED],
  ['ConvInteger', ['uint8'], (x, _, c) => [x, random([c, c, 3, 3], input('uint8'))], { gives: 'int32' }],
  ['MatMul', [...FLOATS, 'float64', 'int64', 'int32'], (x, n, c) => [tokens(x), like(x, [4 * c, 8])]],
  ['Gemm', F32, (x, n, c, h, w) => [matrix(x), weights(16, w), weights(16)], { transB: 1 }],
  ['MatMulInteger', ['uint8'], (x, n, c) => [tokens(x), random([4 * c, 16], input('int8'))], { gives: 'int32' }],
  ['QLinearMatMul', ['uint8'], (x, n, c) => linearly(tokens(x), bytes(4 * c, 16)), ROUNDED],
  ['DynamicQuantizeMatMul', F32, (x, n, c) => [tokens(x), bytes(4 * c, 16), scalar(0.05)], CONTRIB],
  ['MatMulNBits', F32, (x) => [sequences(x), random([32, 2, 16], input('uint8')), weights(64)], { K: 64, N: 32, bits: 4, block_size: 32, ...CONTRIB }],
  ['Attention', F32, (x) => Array(3).fill(sequences(x)), { q_num_heads: 2, kv_num_heads: 2, is_causal: 1, opset: 23 }],
  ['MultiHeadAttention', F32, (x) => Array(3).fill(sequences(x)), { num_heads: 2, ...CONTRIB }],
  ['RotaryEmbedding', F32, (x) => [sequences(x), weights(64, 16), weights(64, 16), places(sequences(x).shape.slice(0, 2), 64)], ...[0, 1].map((interleaved) => ({ num_heads: 2, interleaved, opset: 23 }))],
  ['Einsum', F32, two, ...each('equation', 'bhid,bhid->bhi', 'bcij,bdij->bcd')],
  ['Det', F32, (x) => [like(x, [sizeOf(x.shape) >> 4, 3, 3])]],
  ['LSTM', F32, recurrent(4), { hidden_size: 32 }],
  ['GRU', F32, recurrent(3), { hidden_size: 32 }, { hidden_size: 32, linear_before_reset: 1 }],
  ['RNN', F32, recurrent(1), { hidden_size: 32 }],
  ['DFT', F32, (x, n, c, h, w) => [like(x, [n * c * h, w, 1])]],
  ['STFT', F32, (x) => [like(x, [1, sizeOf(x.shape) >> 1, 1]), scalar(16, 'int64'), weights(32)]],
  ['QuantizeLinear', F32, (x) => [x, ...quantised('uint8')], { gives: 'uint8' }],
  ['DequantizeLinear', ['uint8'], (x) => [x, ...quantised('uint8')], { gives: 'float32' }],
  ...rows('QLinearAdd QLinearMul', ['uint8'], (x) => linearly(x, x), { ...CONTRIB, ...ROUNDED }),
  ...rows('QLinearSigmoid QLinearLeakyRelu QLinearGlobalAveragePool', ['uint8'], (x) => linearly(x), { ...CONTRIB, ...ROUNDED }),
  ['QLinearAveragePool', ['uint8'], (x) => linearly(x), { ...WINDOWS[0], ...CONTRIB, ...ROUNDED }],
  ['QLinearConcat', ['uint8'], (x) => [scalar(0.1), scalar(0, 'uint8'), ...linearly(x, x).slice(0, 6)], { axis: 1, ...CONTRIB, ...ROUNDED }],
  ['DynamicQuantizeLinear', F32, one, { outputs: 3, gives: 'uint8' }],
];

const OPERATOR_CASES = TABLE.flatMap(([op, dtypes, operands, ...variants]) =>
  (variants.length > 0 ? variants : [{}]).flatMap(
    ({ note, gives, opset = 21, tolerance = 1e-3, ...attributes }) => {
      const labels = Object.entries(attributes).filter(
        ([key]) => !['outputs', 'domain'].includes(key),
      );
      return dtypes.map((dtype) => ({
        name: [op, dtype, note ?? [], labels.map((entry) => entry.join('='))].flat().join(' '),
        op,
        attributes,
        opset,
        tolerance,
        gives: gives ?? dtype,
        operandsAt: (size) => operands(input(dtype, SIZES[size]), ...SIZES[size]),
      }));
    },
  ),
);

const isInput = (operand) => operand !== '' && operand.data === undefined;

/** A short random stretch, over and over, since making millions of numbers would take too long. */
function filled({ dtype, shape, low, high }, seed) {
  const size = sizeOf(shape);
  const range = dtype === 'float16' ? HALF_BITS : { dtype, low, high };
  const stretch = random([Math.min(size, 20011)], { seed, ...range }).data;
  const data = new stretch.constructor(size);
  for (let i = 0; i < size; i += stretch.length) data.set(stretch.subarray(0, size - i), i);
  return { dtype, shape, data };
}

/** Each input is named for its place among the operands. */
function inputsOf(operands, make = filled) {
  return Object.fromEntries(
    operands.flatMap((operand, i) => (isInput(operand) ? [[`x${i}`, make(operand, i)]] : [])),
  );
}

module.exports = { inputsOf, OPERATOR_CASES, SIZES };
