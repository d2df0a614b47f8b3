const { ints, random, scalar, value } = require('../../support/values.cjs');

const floats = (...elements) => value('float32', [elements.length], elements);
const int64 = (name) => [name, { dtype: 'int64' }];

module.exports = (add) => {
  const x = random([2, 19, 23, 37]);
  const windows = [
    { kernel_shape: [3, 3], strides: [2, 2], pads: [1, 0, 2, 1] },
    { kernel_shape: [2, 4], strides: [3, 2], auto_pad: 'SAME_UPPER' },
    { kernel_shape: [2, 4], strides: [2, 3], auto_pad: 'SAME_LOWER' },
    { kernel_shape: [5, 1], auto_pad: 'VALID' },
  ];
  const later = [
    { kernel_shape: [3, 2], strides: [3, 2], ceil_mode: 1, pads: [1, 0, 1, 0] },
    { kernel_shape: [3, 3], dilations: [2, 3], pads: [1, 1, 1, 1] },
  ];
  for (const [opset, list] of [
    [7, windows],
    [19, later],
  ]) {
    const pools = (g, x) =>
      list.flatMap((window) => [
        g.MaxPool(x, window),
        g.AveragePool(x, window),
        g.AveragePool(x, { ...window, count_include_pad: 1 }),
        g.LpPool(x, { ...window, p: 3 }),
      ]);
    add(`pooling, opset ${opset}`, { x }, pools, { opset });
  }
  add('MaxPool with indices', { x }, (g, x) =>
    [windows[0], later[0], { ...later[1], storage_order: 1 }].flatMap((window) => {
      const [maxima, indices] = g.MaxPool(x, { ...window, outputs: 2 });
      return [maxima, int64(indices)];
    }),
  );
  add('MaxUnpool', { x }, (g, x) => {
    const window = { kernel_shape: [2, 2], strides: [2, 2] };
    return g.MaxUnpool(...g.MaxPool(x, { ...window, outputs: 2 }), g.Shape(x), window);
  });
  add('global pooling', { x, line: random([2, 19, 301]) }, (g, ...inputs) =>
    inputs.flatMap((x) => [g.GlobalAveragePool(x), g.GlobalMaxPool(x), g.GlobalLpPool(x)]),
  );
  add('Col2Im', { x: random([2, 18, 110]) }, (g, x) =>
    g.Col2Im(x, ints(20, 12), ints(2, 3), { strides: [2, 1], pads: [0, 1, 0, 0] }),
  );

  const scales = floats(1, 1, 2.5, 0.75);
  add('Upsample, opset 7', { x }, (g, x) => g.Upsample(x, { scales: [1, 1, 2, 1.5] }), {
    opset: 7,
  });
  add('Upsample, opset 9', { x }, (g, x) => g.Upsample(x, floats(1, 1, 2, 3), { mode: 'linear' }), {
    opset: 9,
  });
  add(
    'Resize, opset 10',
    { x },
    (g, x) => ['nearest', 'linear'].map((mode) => g.Resize(x, scales, { mode })),
    { opset: 10 },
  );
  for (const mapping of ['half_pixel', 'align_corners', 'asymmetric', 'pytorch_half_pixel']) {
    const resizes = (g, x) =>
      ['nearest', 'linear', 'cubic'].flatMap((mode) => {
        const attributes = { mode, coordinate_transformation_mode: mapping };
        return [
          g.Resize(x, floats(), scales, attributes),
          g.Resize(x, floats(), floats(), ints(2, 19, 16, 64), attributes),
        ];
      });
    add(`Resize by ${mapping}, opset 11`, { x }, resizes, { opset: 11 });
  }
  add('Resize of some axes', { x }, (g, x) => [
    g.Resize(x, '', '', ints(9, 11), { mode: 'linear', antialias: 1, axes: [2, 3] }),
    g.Resize(x, '', '', ints(50, 50), { axes: [2, 3], keep_aspect_ratio_policy: 'not_larger' }),
    g.Resize(x, floats(0, 0, 0.25, -0.25, 1, 1, 1.25, 0.75), '', ints(2, 19, 9, 33), {
      mode: 'linear',
      coordinate_transformation_mode: 'tf_crop_and_resize',
      extrapolation_value: 1.5,
    }),
  ]);
  const modes = ['constant', 'edge', 'reflect'];
  const pads = [0, 1, 3, 9, 1, 0, 2, 5];
  add('Pad, opset 7', { x }, (g, x) => modes.map((mode) => g.Pad(x, { pads, mode, value: 1.5 })), {
    opset: 7,
  });
  add('Pad', { x, pads: ints(3, -2, 5, 4) }, (g, x, pads) => [
    ...modes.map((mode) => g.Pad(x, pads, scalar(2), ints(-1, 1), { mode })),
    g.Pad(g.Unsqueeze(x, ints(0)), ints(1, 0, 0, 0, 2, 0, 0, 1, 0, -3)),
  ]);
  add('Tile', { x }, (g, x) => g.Tile(x, ints(2, 1, 1, 3)));
  add('moving blocks', { x: random([2, 18, 12, 33]) }, (g, x) => [
    g.DepthToSpace(x, { blocksize: 3 }),
    g.DepthToSpace(x, { blocksize: 3, mode: 'CRD' }),
    g.SpaceToDepth(x, { blocksize: 3 }),
  ]);

  const perChannel = (seed) => random([19], { seed });
  add('image normalisations', { x }, (g, x) => [
    g.InstanceNormalization(x, perChannel(1), perChannel(2), { epsilon: 0.01 }),
    g.LRN(x, { size: 5, alpha: 0.3, beta: 0.6, bias: 1.5 }),
    g.LRN(x, { size: 3, alpha: 0.3 }),
    g.LpNormalization(x, { axis: 1 }),
    g.LpNormalization(x, { p: 1 }),
    g.MeanVarianceNormalization(x),
  ]);
  add('images whose rank is not known at load', { x }, (g, x) => {
    const hidden = g.Squeeze(g.Unsqueeze(x, ints(0)));
    return [
      g.GlobalAveragePool(hidden),
      g.InstanceNormalization(hidden, perChannel(1), perChannel(2)),
      g.Pad(hidden, ints(1, 2), '', ints(3)),
      g.Resize(hidden, '', floats(2), { axes: [3] }),
      g.MaxPool(hidden, windows[0]),
    ];
  });

  const grid = random([2, 9, 31, 2], { low: -1.6, high: 1.6 });
  for (const mode of ['bilinear', 'nearest', 'bicubic']) {
    const samples = (g, x, grid) =>
      ['zeros', 'border', 'reflection'].flatMap((padding_mode) =>
        [0, 1].map((align_corners) => g.GridSample(x, grid, { mode, padding_mode, align_corners })),
      );
    add(`GridSample, ${mode}`, { x, grid }, samples, { opset: 16 });
  }
  add(
    'AffineGrid and GridSample in three dimensions',
    { x: random([2, 3, 5, 6, 7]), matrices: random([2, 3, 4]) },
    (g, x, matrices) => g.GridSample(x, g.AffineGrid(matrices, ints(2, 3, 4, 9, 5))),
    { opset: 20 },
  );
  add(
    'AffineGrid',
    { matrices: random([3, 2, 3]) },
    (g, matrices) =>
      [0, 1].map((align_corners) => g.AffineGrid(matrices, ints(3, 1, 6, 11), { align_corners })),
    { opset: 20 },
  );
  const deformed = {
    x: random([2, 90, 9, 8]),
    offsets: random([2, 24, 5, 9], { low: -3, high: 3 }),
    mask: random([2, 12, 5, 9]),
  };
  const window = { strides: [2, 1], dilations: [1, 2], pads: [1, 2, 1, 1], offset_group: 2 };
  add(
    'DeformConv',
    deformed,
    (g, x, offsets, mask) => [
      g.DeformConv(x, random([6, 30, 3, 2]), offsets, random([6]), mask, { group: 3, ...window }),
      g.DeformConv(x, random([5, 90, 3, 2]), offsets, window),
    ],
    { opset: 19 },
  );
  const corners = [0, 0, 70, 44, 5.5, 3.25, 30, 41, -9, 20, 12, 60, 33, 8, 33.5, 8.25];
  for (const opset of [10, 16]) {
    const attributes = { output_height: 3, output_width: 5, spatial_scale: 0.5 };
    const regions = (g, x, boxes) =>
      [{}, { sampling_ratio: 2 }, { mode: 'max', sampling_ratio: 1 }].map((more) =>
        g.RoiAlign(x, boxes, ints(1, 0, 1, 0), { ...attributes, ...more }),
      );
    add(`RoiAlign, opset ${opset}`, { x, boxes: value('float32', [4, 4], corners) }, regions, {
      opset,
    });
  }
  add('MaxRoiPool', { x }, (g, x) =>
    g.MaxRoiPool(x, value('float32', [2, 5], [1, 5, 3, 61, 40, 0, -9, 20, 12, 80]), {
      pooled_shape: [3, 4],
      spatial_scale: 0.5,
    }),
  );
  add(
    'NonMaxSuppression',
    { boxes: random([2, 300, 4], { low: 0 }), scores: random([2, 3, 300]) },
    (g, boxes, scores) =>
      [
        g.NonMaxSuppression(boxes, scores, ints(40), floats(0.3), floats(0.1)),
        g.NonMaxSuppression(boxes, scores, ints(400), floats(0.5), { center_point_box: 1 }),
        g.NonMaxSuppression(boxes, scores),
      ].map(int64),
  );
};
