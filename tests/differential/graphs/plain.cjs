// What stands between the fused patterns: elementwise chains, views, reductions and control flow.

const { ints, scalar } = require('../../support/values.cjs');
const { range } = require('../dice.cjs');
const { activation, epilogue } = require('./fused.cjs');

function chain(b, x = b.operand(), length = b.dice.pick(1, 2, 4, 12)) {
  let y = x;
  const bounded = () => b.each(b.dice.pick('Tanh', 'Sigmoid', 'Softsign'), y);
  const other = () => b.partner(y.shape);
  for (let left = length; left > 0; left--) {
    y = b.dice.pick(
      bounded,
      () => b.each(b.dice.pick('Relu', 'Neg', 'Abs', 'Sin', 'Elu', 'Softplus', 'Identity'), y),
      () => b.either(b.dice.pick('Add', 'Sub', 'Max', 'Min'), y, other()),
      () => b.either('Mul', other(), bounded()),
      () => b.each('Div', other(), b.each('Exp', bounded())),
      () => b.each('Where', b.mask(y.shape), y, other()),
    )();
  }
  return y;
}

function step(b) {
  const x = b.operand({ isExact: true });
  const isLess = b.node('Less', [x, b.constant(x.shape.slice(-1))], {
    dtype: 'bool',
    isExact: true,
  });
  return b.dice.pick(
    () => b.either('Mul', x, b.cast(isLess, b.dtype)),
    () => b.each('Where', isLess, x, b.partner(x.shape)),
    () => b.cast(b.cast(x, b.dice.pick('int32', 'int64', 'bool', 'float64')), b.dtype),
    () => b.each(b.dice.pick('Floor', 'Round', 'Sign'), x),
  )();
}

function view(b, x = b.operand()) {
  const { dice } = b;
  const { shape } = x;
  const axis = dice.int(0, shape.length - 1);
  const size = shape[axis];
  const permuted = (y) => b.transpose(y, dice.shuffled(range(shape.length)));
  const sliced = (start, end, stride, length) =>
    b.move(
      'Slice',
      [x, ints(start), ints(end), ints(axis), ints(stride)],
      shape.with(axis, length),
    );
  const grown = [b.size(3), ...shape.map((it) => (it === 1 ? b.size(3) : it))];
  const ofAnySize = [
    () => permuted(x),
    () => permuted(permuted(x)),
    () => b.reshape(x, dice.shuffled(shape)),
    () => b.move('Reshape', [x, ints(...shape.map((_, a) => (a === axis ? -1 : 0)))], shape),
    () => b.move('Unsqueeze', [x, ints(axis)], shape.toSpliced(axis, 0, 1)),
    () => b.move('Expand', [x, b.sizes(grown)], grown),
    () => sliced(-1, -1e9, -1, size),
    () => sliced(-1, 1e9, 1, 1),
    () =>
      b.move('Gather', [x, scalar(dice.pick(0, -1), 'int64')], shape.toSpliced(axis, 1), { axis }),
  ];
  const pads = [...shape, ...shape].map((_, i) => (i === axis ? 2 : 0));
  const ofFixedSize = [
    () => sliced(0, size, 2, Math.ceil(size / 2)),
    () => b.node('Concat', [x, b.each('Neg', x)], { shape: shape.with(axis, 2 * size) }, { axis }),
    () =>
      b.move('Pad', [x, ints(...pads)], shape.with(axis, size + 2), {
        mode: dice.pick('constant', 'edge'),
      }),
  ];
  return dice.pick(...ofAnySize, ...(Number.isInteger(size) ? ofFixedSize : []))();
}

/** Two nodes that are the same, or that differ only in an attribute. */
function twins(b) {
  const x = b.operand();
  const op = b.dice.pick('Softmax', 'LogSoftmax');
  const twin = () => b.node(op, [x], {}, { axis: b.dice.pick(-1, 0) });
  return b.each('Add', twin(), twin());
}

function reduction(b) {
  const x = b.operand();
  const [axis, keepdims] = [b.dice.int(0, x.shape.length - 1), b.dice.int(0, 1)];
  const shape = x.shape.toSpliced(axis, 1, ...(keepdims ? [1] : []));
  const op = b.dice.pick('ReduceMean', 'ReduceMax', 'ReduceMin', 'ReduceLogSumExp');
  return b.node(op, [x, ints(axis)], { shape }, { keepdims });
}

function pooling(b) {
  const x = b.operand({ ranks: [4] });
  const window = { kernel_shape: [3, 3], pads: [1, 1, 1, 1] };
  return b.node(b.dice.pick('MaxPool', 'AveragePool'), [x], {}, window);
}

/** Operators that are lowered to several ops. */
function layer(b) {
  const x = b.operand({ ranks: [3, 4] });
  const vector = (axis) => b.constant([x.shape.at(axis)]);
  const normalized = () =>
    b.node('LayerNormalization', [x, vector(-1), vector(-1)], {}, { epsilon: 0.1 });
  if (!x.shape.slice(1).every(Number.isInteger)) return normalized();
  const [batch, channels, ...sizes] = x.shape;
  const [outputs, twos] = [b.size(5), sizes.map(() => 2)];
  const doubled = (count) => ({ shape: [batch, count, ...sizes.map((size) => 2 * size)] });
  return b.dice.pick(
    normalized,
    () => b.node('InstanceNormalization', [x, vector(1), vector(1)], {}, { epsilon: 0.1 }),
    () => b.node('GlobalAveragePool', [x], { shape: [batch, channels, ...sizes.map(() => 1)] }),
    () => {
      const filters = b.weights([channels, outputs, ...twos], channels);
      const y = b.node('ConvTranspose', [x, filters], doubled(outputs), { strides: twos });
      return epilogue(b, y, -1 - sizes.length);
    },
  )();
}

/** A value of x's shape, made in a nested graph from outer values. */
function inner(b, x) {
  const y = chain(b, b.dice.chance(0.5) ? x : b.each('Relu', x), 2);
  return b.each('Identity', y);
}

function branch(b) {
  const x = b.operand();
  const element = () => b.dice.chance(0.5);
  const flag = element()
    ? b.input([], 'bool', element)
    : b.constant([], { dtype: 'bool', element });
  const side = () => b.body({}, () => [inner(b, x)]);
  const type = { dtype: x.dtype, shape: x.shape };
  return b.node('If', [flag], type, { then_branch: side(), else_branch: side() });
}

function loop(b) {
  const x = b.operand();
  const trips = b.input([], 'int64', () => b.dice.int(0, 3));
  const [turn, more, carried] = [
    { dtype: 'int64', shape: [] },
    { dtype: 'bool', shape: [] },
    x,
  ].map(({ dtype, shape }, i) => ({ name: `carried${b.lines.length}_${i}`, dtype, shape }));
  const inputs = { [turn.name]: turn, [more.name]: more, [carried.name]: { dtype: x.dtype } };
  const body = b.body(inputs, () => [
    b.each('Identity', more),
    b.each('Tanh', b.each('Add', inner(b, carried), x)),
  ]);
  return b.node(
    'Loop',
    [trips, scalar(1, 'bool'), x],
    { dtype: x.dtype, shape: x.shape },
    { body },
  );
}

const viewed = (b) => activation(b, view(b));

module.exports = {
  PATTERNS: [
    chain,
    chain,
    step,
    view,
    view,
    viewed,
    twins,
    reduction,
    pooling,
    layer,
    branch,
    loop,
  ],
};
