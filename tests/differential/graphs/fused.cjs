// The floating patterns that the passes fuse, as exporters write them, and near misses of them.

const { ints } = require('../../support/values.cjs');
const { broadcast, partOf, range } = require('../dice.cjs');

/** x times a factor, as a product or a quotient. */
const scaled = (b, x, factor) =>
  b.dice.chance(0.5)
    ? b.either('Mul', x, b.number(factor))
    : b.each('Div', x, b.number(1 / factor));

/** Now and then another value in the place of `x`. */
const orAnother = (b, x) => (b.orNearly(true, false) ? x : b.each('Neg', x));

function gelu(b, x) {
  const cube = () =>
    b.dice.chance(0.5)
      ? b.each('Pow', x, b.number(b.orNearly(3, 2)))
      : b.either('Mul', b.each('Mul', x, x), x);
  const cubic = () => b.either('Add', x, scaled(b, cube(), b.orNearly(0.044715, 0.05)));
  const curve = b.dice.chance(0.5)
    ? b.each(b.orNearly('Erf', 'Tanh'), scaled(b, orAnother(b, x), b.orNearly(Math.SQRT1_2, 0.7)))
    : b.each('Tanh', scaled(b, cubic(), Math.sqrt(2 / Math.PI)));
  const gate = b.either(b.orNearly('Add', 'Sub'), curve, b.number(b.orNearly(1, 1.01)));
  const half = (y) => scaled(b, y, b.orNearly(0.5, 0.51, 1));
  return b.dice.pick(
    () => half(b.either('Mul', x, gate)),
    () => b.either('Mul', half(x), gate),
    () => b.either('Mul', x, half(gate)),
  )();
}

function silu(b, x) {
  const gate = b.each('Sigmoid', b.orNearly(true, false) ? x : scaled(b, x, 1.702));
  return b.either('Mul', orAnother(b, x), gate);
}

function relu6(b, x) {
  const [low, high] = [b.orNearly(0, -0.5), b.orNearly(6, 1)];
  const bound = (value) => b.constant([], { element: () => value });
  return b.dice.chance(0.5)
    ? b.each('Clip', scaled(b, x, 4), bound(low), bound(high))
    : b.each('Min', b.each('Max', x, b.number(low)), b.number(high));
}

function activation(b, x = b.operand()) {
  const plain = () =>
    b.each(
      b.dice.pick('Relu', 'Relu', 'Tanh', 'Sigmoid', 'Neg', 'Abs', 'HardSwish', 'LeakyRelu'),
      x,
    );
  return b.dice.pick(gelu, silu, relu6, plain, plain)(b, x);
}

function norm(b) {
  const x = b.operand();
  const mean = (y) => {
    const axis = b.orNearly(b.dice.pick(-1, y.shape.length - 1), 0);
    return b.node('ReduceMean', [y, ints(axis)], { shape: y.shape.with(axis, 1) });
  };
  const centered = () => b.each('Sub', x, mean(orAnother(b, x)));
  const top = b.dice.chance(0.6) ? centered() : x;
  const y = b.dice.chance(0.2) ? centered() : top;
  const square = b.dice.chance(0.5)
    ? b.each('Mul', y, y)
    : b.each('Pow', y, b.number(b.orNearly(2, 4)));
  // A small epsilon would magnify the rounding of a row that is nearly constant.
  const root = b.each('Sqrt', b.either('Add', mean(square), b.number(b.dice.pick(0.1, 0.5))));
  let result = b.dice.pick(
    () => b.each('Div', top, root),
    () => b.either('Mul', top, b.each('Reciprocal', root)),
    () => b.either('Mul', top, b.each('Div', b.number(b.orNearly(1, 2)), root)),
  )();
  for (const op of b.orNearly(['Mul', 'Add'], ['Add', 'Mul'], ['Mul', 'Mul'], ['Add'], [])) {
    const whole = b.orWider(result.shape);
    result = b.either(op, result, b.constant(b.orNearly(whole.slice(-1), [1], whole)));
  }
  return result;
}

const product = (b, x, y) =>
  b.node('MatMul', [x, y], {
    shape: [
      ...broadcast(x.shape.slice(0, -2), y.shape.slice(0, -2)),
      ...x.shape.slice(-2, -1),
      y.shape.at(-1),
    ],
  });

/** What may follow a product, in any order. Its columns are the axis `axis` from the end. */
function epilogue(b, result, axis = -1) {
  let y = result;
  const perColumn = () => {
    const shape = y.shape.slice(axis).fill(1, 1);
    return b.weights(
      b.orNearly(
        shape,
        y.shape.slice(-1),
        [1, ...shape],
        [1],
        shape.with(0, shape[0] === 1 ? 3 : 1),
      ),
      1,
    );
  };
  for (let left = b.dice.int(0, 4); left > 0; left--) {
    y = b.dice.pick(
      () => b.either('Add', y, perColumn()),
      () => b.either('Add', y, perColumn()),
      () => b.either('Mul', y, perColumn()),
      () => b.either(b.orNearly('Add', 'Sub'), y, b.partner(y.shape)),
      () => b.either('Add', y, b.input(b.orWider(y.shape))),
      () => activation(b, y),
    )();
  }
  return y;
}

function linear(b) {
  const x = b.operand();
  const [depth, columns] = [x.shape.at(-1), b.size()];
  const batch =
    x.shape.length > 1 && b.dice.chance(0.2) ? partOf(b.dice, x.shape.slice(0, -2)) : [];
  const weights = b.weights([...batch, depth, columns], depth);
  const y = epilogue(b, product(b, x, weights));
  // A weight with two readers.
  return b.dice.chance(0.15) ? b.each('Add', y, product(b, b.each('Abs', x), weights)) : y;
}

/** Gemm takes matrices, so the rows are flattened before it and restored after it. */
function gemm(b) {
  const x = b.operand({ ranks: [2, 3, 4] });
  const [depth, columns, transB] = [x.shape.at(-1), b.size(), b.dice.int(0, 1)];
  // The number of rows has no name, so no other node may meet these two values.
  const rows = b.hidden(b.move('Reshape', [x, ints(-1, depth)], []));
  const weights = b.weights(transB ? [columns, depth] : [depth, columns], depth);
  const bias = b.dice.chance(0.7) ? [b.weights(b.orNearly([columns], [1, columns], [1]), 1)] : [];
  const attributes = { transB, ...b.orNearly({}, { alpha: 0.5 }, { beta: -1.5 }) };
  const y = b.hidden(b.node('Gemm', [rows, weights, ...bias], {}, attributes));
  const outer = x.shape.slice(0, -1);
  return epilogue(
    b,
    b.reshape(y, b.orNearly([...outer, columns], [columns, ...outer], [...outer, 1, columns])),
  );
}

/** Plans a convolution of the value that `input` gives for a proposed shape. */
function convolutionOn(b, input) {
  const { dice } = b;
  const x = input([b.outerSize(2), b.size(), ...range(dice.pick(1, 2, 2, 2)).map(() => b.size(9))]);
  const [batch, channels, ...sizes] = x.shape;
  const group = dice.pick(1, 1, 1, channels, channels % 2 === 0 ? 2 : 1);
  const outputs = group * (group > 2 ? dice.pick(1, 1, 2) : b.size());
  const [kernel, stride] = [dice.pick(1, 2, 3, 3, 3), dice.pick(1, 1, 1, 2)];
  const dilation = dice.pick(1, 1, 1, 2);
  const span = (kernel - 1) * dilation + 1;
  const before = dice.int(0, kernel - 1);
  const after = Math.max(b.orNearly(before, 0, 1), span - Math.min(...sizes) - before);
  const every = (value) => sizes.map(() => value);
  const lengths = sizes.map((size) => Math.floor((size + before + after - span) / stride) + 1);
  return {
    x,
    filters: [outputs, channels / group, ...every(kernel)],
    shape: [batch, outputs, ...lengths],
    attributes: {
      group,
      strides: every(stride),
      dilations: every(dilation),
      pads: [...every(before), ...every(after)],
    },
  };
}

function convolution(b) {
  const isImage = ({ shape }) =>
    [3, 4].includes(shape.length) && shape.slice(1).every(Number.isInteger);
  const { x, filters, shape, attributes } = convolutionOn(
    b,
    (sizes) => b.earlier(isImage) ?? b.input(sizes),
  );
  const perChannel = (options) => b.constant([filters[0]], options);
  const weights = b.weights(
    filters,
    filters.slice(1).reduce((a, size) => a * size),
  );
  const bias = b.dice.chance(0.6) ? [b.weights([filters[0]], 1)] : [];
  const convolve = () => b.node('Conv', [x, weights, ...bias], { shape }, attributes);
  let y = convolve();
  if (b.dice.chance(0.4)) {
    const statistics = [
      perChannel(),
      perChannel(),
      perChannel(),
      perChannel({ low: 0.5, high: 2 }),
    ];
    y = b.node('BatchNormalization', [y, ...statistics]);
  }
  y = epilogue(b, y, 1 - shape.length);
  return b.dice.chance(0.15) ? b.each('Add', y, convolve()) : y;
}

/** [batch, heads, length, width], in which each of fewer heads may be repeated. */
function heads(b, [batch, count, ...rest], repeats) {
  if (repeats === 1) return b.input([batch, count, ...rest]);
  const x = b.input([batch, count / repeats, ...rest]);
  const axis = b.orNearly(2, 1);
  const spread = b.move('Unsqueeze', [x, ints(axis)], x.shape.toSpliced(axis, 0, 1));
  const shape = x.shape.toSpliced(axis, 0, repeats);
  return b.reshape(b.move('Expand', [spread, b.sizes(shape)], shape), [batch, count, ...rest]);
}

/** Swaps the last two axes. PyTorch's exporter merges the batch and the heads meanwhile. */
function swapped(b, x) {
  const order = range(x.shape.length);
  if (order.length !== 4 || !x.shape.every(Number.isInteger) || b.dice.chance(0.5))
    return b.transpose(x, order.toSpliced(-2, 2, order.at(-1), order.at(-2)));
  const [batch, count, ...last] = x.shape;
  const merged = b.reshape(x, [batch * count, ...b.orNearly(last, last.toReversed())]);
  return b.reshape(b.transpose(merged, [0, 2, 1]), [batch, count, ...last.toReversed()]);
}

/** Masks and biases the scores, and takes their softmax. */
function oddsOf(b, scores) {
  const { dice } = b;
  let y = scores;
  // Huge values would drown others in the tolerance, so no other node may read them.
  const isHuge = dice.chance(0.3);
  const kept = (x) => (isHuge ? b.hidden(x) : x);
  const wider = () => [
    ...b.orWider(y.shape.slice(0, -1)).slice(-y.shape.length + 1),
    y.shape.at(-1),
  ];
  const masked = () => {
    const fill = b.number(isHuge ? dice.pick(-Infinity, -3.4e38) : dice.pick(-20, 0, -3));
    return b.each('Where', b.mask(wider()), ...dice.shuffled([y, fill]));
  };
  const biased = () => b.either('Add', y, b.partner(wider()));
  for (const step of b.orNearly([masked, biased, biased], [biased, masked]))
    if (dice.chance(0.5)) y = kept(step());
  y = kept(b.node('Softmax', [y], {}, { axis: b.orNearly(-1, -2) }));
  if (!isHuge && dice.chance(0.8)) return y;
  return b.each('Where', b.node('IsNaN', [y], { dtype: 'bool' }), b.number(b.orNearly(0, 0.1)), y);
}

function attention(b) {
  const { dice } = b;
  const repeats = dice.pick(1, 1, 1, 2);
  const fresh = () => b.input([b.outerSize(2), repeats * b.size(3), b.outerSize(9), b.size()]);
  const query = repeats === 1 ? b.operand({ ranks: [2, 3, 4] }) : fresh();
  const [outer, width, keys] = [query.shape.slice(0, -2), query.shape.at(-1), b.outerSize(33)];
  const side = (last) =>
    repeats === 1
      ? b.input([...b.orNearly(outer, partOf(dice, outer)), keys, last])
      : heads(b, [...outer, keys, last], repeats);
  const key = side(width);
  const maybeScaled = (x, factor) => (dice.chance(0.3) ? scaled(b, x, factor) : x);
  const scores = product(b, scaled(b, query, width ** -0.5), maybeScaled(swapped(b, key), 0.5));
  const odds = oddsOf(b, maybeScaled(scores, b.orNearly(0.7, -1)));
  return product(b, odds, side(b.size()));
}

function gatheredProduct(b) {
  const x = b.operand({ ranks: [3, 4] });
  const y = product(
    b,
    x,
    b.weights([...partOf(b.dice, x.shape.slice(0, -2)), x.shape.at(-1), b.size()], x.shape.at(-1)),
  );
  const axis = Number.isInteger(y.shape.at(-2)) ? b.orNearly(-1, -2) : -1;
  const size = y.shape.at(axis);
  const shape = y.shape.map((it) => b.orNearly(it, 1)).with(axis, b.size(9));
  const indices = b.input(shape, 'int64', () => b.dice.int(-size, size - 1));
  return b.node('GatherElements', [y, indices], { shape }, { axis });
}

const PATTERNS = [activation, norm, linear, gemm, convolution, attention, gatheredProduct];

module.exports = { activation, convolutionOn, epilogue, PATTERNS, product };
