// Tiny models for the demo site, under the names that its pages ask the hub for.

const { join } = require('node:path');

const { gguf } = require('./gguf.cjs');
const { model } = require('./onnx.cjs');
const { tinyModel, TOKENS } = require('./tiny-models.cjs');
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

const CHAT_MODEL = 'HuggingFaceTB/SmolLM2-360M-Instruct-GGUF/smollm2-360m-instruct-q8_0.gguf';

/**
 * A language model that answers anything with `text`, once or without end. No byte may come twice
 * in it, since the layers are zero, and each token leads straight to the next.
 */
function parrot(text, { repeats = false, ...options } = {}) {
  const { metadata, tensors } = tinyModel('llama', options);
  const chain = [...Buffer.from(`\n${text}`)];
  const nextOf = (i) => chain[i + 1] ?? (repeats ? chain[1] : TOKENS.indexOf('<|im_end|>'));
  for (const tensor of tensors) {
    const [rows, width = 1] = tensor.shape;
    const weights = new Float32Array(rows * width).fill(tensor.name.includes('norm') ? 1 : 0);
    chain.forEach((id, i) => {
      if (tensor.name === 'token_embd.weight') weights[id * width + i] = 1;
      if (tensor.name === 'output.weight') weights[nextOf(i) * width + i] = 10;
    });
    tensor.bytes = Buffer.from(weights.buffer);
  }
  return gguf({ metadata, tensors });
}

const NUMERALS = { 'Xenova/opus-mt-en-de': join(__dirname, '../fixtures/marian/merged') };

module.exports = { CHAT_MODEL, COLOURS, floats, LAYER, NUMERALS, parrot };
