// Matrix products, convolution, pooling and attention.

const { sizeOf } = require('../../support/values.cjs');
const { partOf, range } = require('../dice.cjs');
const { isFloat } = require('../dtypes.cjs');
const { cannotOverflow, FLOATS, near, nearSum, NUMBERS, total } = require('./program.cjs');

/** The most multiply-adds that a step may ask of its reference. */
const workOf = (p) => Math.min(100 * p.maxSize, 1e6);

function matmul(p) {
  const x = p.operand({ dtypes: NUMBERS, rank: 2 });
  const depth = x.shape.at(-1);
  const columns = p.size(workOf(p) / Math.max(sizeOf(x.shape), 4 * depth, 100));
  const y = p.fresh([...partOf(p.dice, x.shape.slice(0, -2)), depth, columns], x.dtype);
  p.add({
    name: 'matmul',
    dtype: x.dtype,
    shape: x.shape.with(-1, columns),
    operands: [x, y],
    call: (a, b) => a.matmul(b),
    reference: (a, b) => (index) => {
      const terms = range(depth).map((k) => a.at(index.with(-1, k)) * b.at(index.with(-2, k)));
      return isFloat(x.dtype) ? nearSum(terms) : terms.reduce((sum, term) => sum + term, 0n);
    },
    accepts: cannotOverflow,
  });
}

/** A window over the last two axes. `taps(y, x)` gives [row, column, y, x] for all inside the image. */
function windowOn(dice, sizes) {
  const axes = sizes.map((size) => {
    const [kernel, stride, dilation] = [
      dice.pick(1, 2, 3, 3, 3, 5),
      dice.pick(1, 1, 1, 2, 3),
      dice.pick(1, 1, 1, 2),
    ];
    const span = (kernel - 1) * dilation + 1;
    const before = dice.int(0, kernel - 1);
    const after = Math.max(dice.int(0, kernel - 1), span - size - before);
    const length = Math.floor((size + before + after - span) / stride) + 1;
    const taps = range(length).map((i) =>
      range(kernel)
        .map((tap) => [tap, i * stride + tap * dilation - before])
        .filter(([, at]) => at >= 0 && at < size),
    );
    return { kernel, stride, dilation, padding: [before, after], length, taps };
  });
  const each = (key) => axes.map((axis) => axis[key]);
  return {
    kernel: each('kernel'),
    lengths: each('length'),
    options: { stride: each('stride'), dilation: each('dilation'), padding: each('padding') },
    taps(i, j) {
      const pairs = [];
      for (const [row, y] of axes[0].taps[i])
        for (const [column, x] of axes[1].taps[j]) pairs.push([row, column, y, x]);
      return pairs;
    },
  };
}

function convolution(p) {
  const { dice } = p;
  const [groups, channels, outputs] = dice.pick(
    [p.size(40), 1, dice.pick(1, 1, 2)],
    [dice.int(2, 3), p.size(9), p.size(26)],
    [1, p.size(33), p.size(33)],
  );
  const side = Math.sqrt(workOf(p) / (9 * groups * channels * outputs));
  const sizes = range(2).map(() => dice.int(1, Math.min(Math.ceil(side) + 2, 40)));
  const [batch, dtype] = [dice.pick(1, 1, 2), p.dtype(FLOATS)];
  const { kernel, lengths, options, taps } = windowOn(dice, sizes);
  p.add({
    name: `conv2d in ${groups} groups ${JSON.stringify(options)}`,
    dtype,
    shape: [batch, groups * outputs, ...lengths],
    operands: [
      [batch, groups * channels, ...sizes],
      [groups * outputs, channels, ...kernel],
      [groups * outputs],
    ].map((shape) => p.weights(shape, dtype)),
    call: (x, weight, bias) => x.conv2d(weight, { ...options, groups, bias }),
    reference:
      (image, weight, bias) =>
      ([n, output, i, j]) => {
        const first = Math.floor(output / outputs) * channels;
        let sum = bias.at([output]);
        for (const [row, column, y, x] of taps(i, j))
          for (let c = 0; c < channels; c++)
            sum += image.at([n, first + c, y, x]) * weight.at([output, c, row, column]);
        // Winograd's algorithm errs by a share of a whole tile.
        return near(sum, channels * sizeOf(kernel));
      },
  });
}

function pooling(p) {
  const name = p.dice.pick('maxPool2d', 'avgPool2d');
  const image = p.fresh(
    p.shape(4).map((size) => size || 1),
    p.dtype(FLOATS),
  );
  const { kernel, lengths, options, taps } = windowOn(p.dice, image.shape.slice(2));
  p.add({
    name: `${name} by ${kernel} ${JSON.stringify(options)}`,
    dtype: image.dtype,
    shape: [...image.shape.slice(0, 2), ...lengths],
    operands: [image],
    call: (x) => x[name](kernel, options),
    reference:
      (a) =>
      ([n, c, i, j]) => {
        const window = taps(i, j).map(([, , y, x]) => a.at([n, c, y, x]));
        return name === 'maxPool2d' ? Math.max(...window) : nearSum(window, sizeOf(kernel));
      },
  });
}

function attention(p) {
  const { dice } = p;
  const [shared, group, width, depth] = [dice.int(1, 2), dice.int(1, 3), p.size(33), p.size(33)];
  const keys = p.size(260);
  const queries = p.size(workOf(p) / (shared * group * keys * (width + depth)));
  const [dtype, causal, causalOffset] = [p.dtype(FLOATS), dice.chance(0.5), dice.int(0, keys)];
  const rows = [shared * group, queries];
  p.add({
    name: `attention${causal ? ` with the causal offset ${causalOffset}` : ''}`,
    dtype,
    shape: [1, ...rows, depth],
    operands: [
      [1, ...rows, width],
      [1, shared, keys, width],
      [1, shared, keys, depth],
      partOf(dice, [...rows, keys]),
    ].map((shape) => p.weights(shape, dtype)),
    call: (q, k, v, bias) => q.attention(k, v, { bias, causal, causalOffset }),
    reference(q, k, v, bias) {
      let odds;
      return ([, head, i, column]) => {
        const own = Math.floor(head / group);
        const score = (j) =>
          total(range(width).map((c) => q.at([0, head, i, c]) * k.at([0, own, j, c])));
        if (column === 0) {
          const seen = causal ? Math.min(keys, i + causalOffset + 1) : keys;
          odds = range(seen).map((j) =>
            Math.exp(score(j) / Math.sqrt(width) + bias.at([head, i, j])),
          );
        }
        return near(total(odds.map((it, j) => it * v.at([0, own, j, column]))) / total(odds), 2);
      };
    },
  });
}

module.exports = [matmul, matmul, convolution, pooling, attention];
