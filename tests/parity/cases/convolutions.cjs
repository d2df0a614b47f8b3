const { random, scalar } = require('../../support/values.cjs');

const weights = (shape) => random(shape, { seed: 3, low: -0.2, high: 0.2 });

function windows(add) {
  for (const [input, filters, attributes, kernel = 'conv+bias+packed'] of [
    [[2, 19, 13, 22], [21, 19, 3, 3], { pads: [1, 1, 1, 1] }, 'conv+bias+winograd'],
    [[1, 16, 41, 39], [16, 16, 3, 3], { pads: [0, 2, 3, 0] }, 'conv+bias+winograd'],
    [[1, 272, 5, 4], [260, 272, 3, 3], { auto_pad: 'SAME_UPPER' }, 'conv+bias+winograd'],
    [[1, 3, 37, 40], [37, 3, 7, 7], { strides: [2, 2], pads: [3, 3, 3, 3] }],
    [[2, 3, 9, 139], [24, 3, 3, 3], { strides: [2, 2], pads: [1, 1, 1, 1] }, 'conv+bias'],
    [
      [1, 24, 7, 7],
      [24, 8, 3, 3],
      { group: 3, pads: [2, 2, 2, 2], dilations: [2, 2] },
      'conv+bias',
    ],
    [[1, 24, 70, 5], [48, 8, 3, 3], { group: 3 }, 'conv+bias'],
    [[1, 16, 12, 13], [3, 16, 9, 9], { pads: [4, 4, 4, 4] }, 'conv+bias'],
    [[2, 16, 131], [2, 8, 7], { group: 2 }, 'conv+bias'],
    [[1, 5, 9, 9], [12, 5, 2, 2], {}, null],
    [[2, 300, 9, 7], [37, 300, 1, 1], {}],
    [[1, 12, 15, 16], [10, 12, 1, 1], { strides: [2, 2] }],
    [[1, 12, 11, 12], [18, 4, 2, 3], { group: 3, auto_pad: 'SAME_LOWER', strides: [1, 2] }],
    [[2, 21, 14, 15], [21, 1, 3, 3], { group: 21, pads: [1, 1, 1, 1] }, 'conv+bias'],
    [[1, 8, 14, 15], [16, 1, 5, 3], { group: 8, strides: [2, 1] }, 'conv+bias'],
    [[1, 9, 6, 29], [9, 1, 3, 3], { group: 9, strides: [2, 2], pads: [0, 1, 2, 3] }, 'conv+bias'],
    [[1, 17, 4, 18], [17, 1, 5, 5], { group: 17, pads: [2, 2, 2, 2] }, 'conv+bias'],
    [
      [2, 10, 9, 23],
      [10, 1, 5, 5],
      { group: 10, strides: [2, 2], auto_pad: 'SAME_UPPER' },
      'conv+bias',
    ],
    [[1, 11, 3, 12], [11, 1, 7, 7], { group: 11, pads: [3, 3, 3, 3] }, 'conv+bias'],
    [[1, 3, 5, 10], [3, 1, 3, 3], { group: 3, pads: [4, 4, 4, 4] }, 'conv+bias'],
    [
      [1, 12, 240],
      [12, 1, 4],
      { group: 12, strides: [2], dilations: [5], pads: [9, 4] },
      'conv+bias',
    ],
    [
      [1, 8, 4, 5, 8],
      [8, 1, 2, 3, 3],
      { group: 8, dilations: [2, 1, 1], pads: [1, 1, 1, 1, 0, 1] },
      'conv+bias',
    ],
    // Too large for a cache, so the kernel reads ahead.
    [
      [1, 40, 58, 59],
      [40, 1, 3, 3],
      { group: 40, strides: [2, 2], pads: [1, 1, 1, 1] },
      'conv+bias',
    ],
    [[1, 70, 450], [33, 70, 7], { dilations: [3], pads: [9, 9] }],
    [[1, 3, 5, 6, 7], [9, 3, 2, 3, 2], { pads: [1, 0, 1, 0, 1, 1] }],
  ]) {
    add(
      `Conv [${input}] [${filters}] ${JSON.stringify(attributes)}`,
      { x: random(input) },
      (g, x) => g.Conv(x, weights(filters), random([filters[0]]), attributes),
      { operations: kernel && [kernel] },
    );
  }
  for (const [input, filters, attributes] of [
    [[1, 40, 70], [40, 21, 16], { strides: [8], pads: [4, 4] }],
    [[2, 7, 33], [7, 1, 20], { strides: [5], pads: [17, 3] }],
    [[2, 19, 9, 7], [19, 5, 2, 2], { strides: [2, 2] }],
    [[1, 6, 23, 11], [6, 9, 4, 3], { strides: [2, 3], pads: [1, 4, 3, 0], output_padding: [1, 2] }],
    [[1, 17, 25, 24], [17, 18, 3, 3], { pads: [1, 0, 1, 3] }],
    [[2, 3, 4, 3, 5], [3, 2, 2, 4, 1], { strides: [2, 2, 1], pads: [0, 1, 1, 1, 0, 0] }],
    [[2, 6, 9, 8], [6, 5, 3, 3], { strides: [2, 3], output_padding: [1, 1], dilations: [2, 1] }],
    [[1, 12, 33], [12, 1, 3], { strides: [2], group: 12, pads: [1, 1], output_padding: [1] }],
    [[1, 4, 5, 6], [4, 3, 3, 3], { strides: [2, 2], auto_pad: 'SAME_UPPER' }],
    [[1, 4, 5, 6], [4, 3, 3, 3], { strides: [2, 2], output_shape: [10, 12] }],
  ]) {
    add(
      `ConvTranspose [${input}] [${filters}] ${JSON.stringify(attributes)}`,
      { x: random(input) },
      (g, x) =>
        g.ConvTranspose(
          x,
          weights(filters),
          random([filters[1] * (attributes.group ?? 1)]),
          attributes,
        ),
    );
  }
}

function fusions(add) {
  const x = random([2, 16, 9, 10]);
  const [scale, shift, mean] = [1, 2, 3].map((seed) => random([16], { seed }));
  const norm = (g, y) =>
    g.BatchNormalization(y, scale, shift, mean, random([16], { low: 0.5, high: 2 }));
  const padded = { pads: [1, 1, 1, 1] };
  add(
    'a residual block',
    { x },
    (g) => g.Relu(g.Add(norm(g, g.Conv('x', weights([16, 16, 3, 3]), padded)), 'x')),
    { operations: ['conv+bias+residual+relu+winograd'] },
  );
  add(
    'an inverted residual',
    { x },
    (g) => {
      const spread = g.Clip(
        norm(g, g.Conv('x', random([16, 1, 3, 3], { low: -4, high: 4 }), { ...padded, group: 16 })),
        scalar(0),
        scalar(6),
      );
      return g.Add(norm(g, g.Conv(spread, weights([16, 16, 1, 1]), shift)), 'x');
    },
    { operations: ['conv+bias+relu6', 'conv+bias+residual+packed'] },
  );
  add('a residual that broadcasts over a convolution', { x, y: random([1, 16, 9, 1]) }, (g) =>
    g.Relu(g.Add(g.Conv('x', weights([16, 16, 1, 1]), shift), 'y')),
  );
  add(
    'a vector that is added along the width, not the channels',
    { x: random([1, 16, 16, 16]) },
    (g) => g.Add(g.Conv('x', weights([16, 16, 1, 1])), shift),
  );
  add('filters that two different convolutions share', { x }, (g) => {
    const shared = weights([16, 16, 3, 3]);
    return [norm(g, g.Conv('x', shared)), g.Conv('x', shared, { strides: [2, 2] })];
  });
  add('BatchNormalization alone', { x }, norm, { opset: 9 });
  add(
    'FusedConv',
    { x },
    (g) =>
      g.FusedConv('x', weights([5, 16, 3, 3]), random([5]), {
        domain: 'com.microsoft',
        activation: 'Tanh',
      }),
    { operations: ['conv+bias+tanh+packed'] },
  );
}

module.exports = (add) => {
  windows(add);
  fusions(add);
};
