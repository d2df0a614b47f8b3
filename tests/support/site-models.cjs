// Tiny models for the demo site, under the names that its pages ask the hub for.

const { model } = require('./onnx.cjs');
const { random } = require('./values.cjs');

const json = (value) => Buffer.from(JSON.stringify(value));
const floats = (...shape) => ({ dtype: 'float32', shape });

/** Its logits are the means of the three channels. */
const COLOURS = {
  'Xenova/resnet-50/config.json': json({ id2label: { 0: 'red', 1: '<b>green</b>', 2: 'blue' } }),
  'Xenova/resnet-50/preprocessor_config.json': json({
    size: { shortest_edge: 32 },
    crop_pct: 0.5,
    image_mean: [0.5, 0.25, 0.75],
    image_std: [0.5, 0.25, 1],
  }),
  'Xenova/resnet-50/onnx/model.onnx': model({ pixel_values: floats(1, 3, 32, 32) }, (g, x) =>
    g.Flatten(g.GlobalAveragePool(x), { name: 'logits' }),
  ),
};

const LAYER = model({ x: floats('batch', 'sequence', 512) }, (g, x) =>
  g.Relu(g.MatMul(x, random([512, 512]))),
);

module.exports = { COLOURS, floats, LAYER };
