// Small valid files of each format, for the fuzzer to start from.

const { readdirSync, readFileSync } = require('node:fs');
const { join } = require('node:path');

const { onnx } = require('onnx-proto');

const { CASES } = require('../parity/cases.cjs');
const { float, gguf, typed } = require('../support/gguf.cjs');
const { model, TYPES } = require('../support/onnx.cjs');
const { tinyModel } = require('../support/tiny-models.cjs');
const { TRANSFORMERS } = require('../support/transformers.cjs');
const { ints, random, value } = require('../support/values.cjs');
const { WEIGHT_FORMATS } = require('../support/weight-formats.cjs');

const MAX_ONNX_BYTES = 30_000;
const FIXTURES = join(__dirname, '../fixtures/files');

/** Names each variable axis by its size, as targets.cpp expects. Small inputs may become weights. */
function withInputs({ bytes, inputs }, isConstant) {
  const proto = onnx.ModelProto.decode(bytes);
  // onnx-proto would drop the defaults of their attributes.
  if (proto.functions.length > 0) return bytes;
  for (const { name, type } of proto.graph.input) {
    const { dtype, shape, data } = inputs[name];
    type.tensorType.shape.dim.forEach((dim, axis) => {
      if (dim.dimParam) dim.dimParam = String(shape[axis]);
    });
    if (data.length > 64 || !isConstant(dtype)) continue;
    const rawData = new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
    proto.graph.initializer.push({ name, dims: shape, dataType: TYPES[dtype], rawData });
  }
  return onnx.ModelProto.encode(proto).finish();
}

const weights = (...shape) => random(shape);
const indices = (...shape) => value('int64', shape, Array(shape.reduce((a, b) => a * b)).fill(1));
const externalData = Object.entries({ location: 'a/b', offset: '4', length: '8' }).map(
  ([key, text]) => ({ key, value: text }),
);

/** What no case has, or only a large one. `x` is float32 [2, 3, 4]. */
const OTHERS = [
  (g) =>
    g.Reshape(
      { dtype: 'float32', shape: [2], proto: { dataLocation: 1, externalData } },
      { dtype: 'int64', shape: [2], proto: { int64Data: [1, 2] } },
    ),
  (g, x) =>
    g.LSTM(x, weights(1, 8, 4), weights(1, 8, 2), weights(1, 16), { hidden_size: 2, outputs: 3 }),
  (g, x) => g.ScatterElements(x, indices(1, 2, 2), weights(1, 2, 2), { axis: 1, reduction: 'add' }),
  (g, x) => g.ScatterND(x, indices(1, 2), weights(1, 4)),
  (g, x) => g.TensorScatter(x, weights(2, 1, 4), ints(0, 1), { axis: 1, mode: 'circular' }),
  (g, x) => g.CenterCropPad(x, ints(2, 5), { axes: [1, 2] }),
  (g, x) =>
    g.DeformConv(g.Unsqueeze(x, ints(0)), weights(1, 2, 2, 2), weights(1, 8, 2, 3), {
      strides: [1, 1],
    }),
  (g, x) => [g.OptionalGetElement(g.Optional(x)), g.OptionalHasElement(g.Optional(x))],
  (g, x) => g.RMSNormalization(x, weights(4), { axis: -1 }),
  (g, x) =>
    g.BitShift(g.BitCast(x, { to: TYPES.uint32 }), value('uint32', [1], [3]), {
      direction: 'LEFT',
    }),
  (g, x) => [g.Multinomial(g.Flatten(x), { sample_size: 2 }), g.RandomNormal({ shape: [2, 3] })],
];

function onnxSeeds() {
  return [
    ...[...CASES, ...TRANSFORMERS].map((item) => withInputs(item, (dtype) => /int/.test(dtype))),
    ...CASES.map((item) => withInputs(item, () => true)),
    ...OTHERS.map((build) => model({ x: { dtype: 'float32', shape: ['2', '3', '4'] } }, build, 26)),
  ].filter(({ length }) => length < MAX_ONNX_BYTES);
}

function ggufSeeds() {
  const tiny = { layers: 1, width: 8, hidden: 8, heads: 2, kvHeads: 1, headSize: 4, vocabulary: 4 };
  const yarn = { 'rope.scaling.type': 'yarn', 'rope.scaling.factor': float(4) };
  const numbers = { a: typed('int8', [-1]), b: typed('uint64', 1), c: typed('float64', [0.5]) };
  const inFormat = ([type, { length }]) => {
    const width = Math.max(length, 8);
    const isWide = (name) => /embd|attn_[qkv]|gate|up/.test(name);
    return ['gemma', { width, type: (name) => (isWide(name) ? type : 'f16') }];
  };
  return [
    ...'llama qwen2 qwen3 gemma gemma2 gemma3 phi2 phi3'.split(' ').map((name) => [name]),
    ['gemma2', { layers: 2 }],
    ['llama', { settings: yarn, vectors: { rope_freqs: [1, 2] }, metadata: numbers }],
    ['phi3', { vectors: { rope_factors_long: [1, 2], rope_factors_short: [1, 3] } }],
    ...Object.entries(WEIGHT_FORMATS).map(inFormat),
  ].map(([architecture, options]) => {
    const metadata = { 'tokenizer.chat_template': undefined, ...options?.metadata };
    return gguf(tinyModel(architecture, { ...tiny, ...options, metadata }));
  });
}

const fixtures = (extension) =>
  readdirSync(FIXTURES)
    .filter((name) => name.endsWith(extension) && name !== 'complex.npy')
    .map((name) => readFileSync(join(FIXTURES, name)));

/** For each format, a function that gives its files. */
const SEEDS = {
  onnx: onnxSeeds,
  gguf: ggufSeeds,
  safetensors: () => fixtures('.safetensors'),
  npy: () => fixtures('.npy'),
};

module.exports = { SEEDS };
