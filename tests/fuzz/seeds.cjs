// Small valid files of each format, for the fuzzer to start from.

const { readdirSync, readFileSync } = require('node:fs');
const { join } = require('node:path');

const { onnx } = require('onnx-proto');

const { CASES } = require('../parity/cases.cjs');
const { float, gguf, typed } = require('../support/gguf.cjs');
const { model, TYPES } = require('../support/onnx.cjs');
const { tinyModel } = require('../support/tiny-models.cjs');
const { TRANSFORMERS } = require('../support/transformers.cjs');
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

function onnxSeeds() {
  const entries = Object.entries({ location: 'a/b', offset: '4', length: '8' });
  const externalData = entries.map(([key, value]) => ({ key, value }));
  const external = { dtype: 'float32', shape: [2], proto: { dataLocation: 1, externalData } };
  const listed = { dtype: 'int64', shape: [2], proto: { int64Data: [1, 2] } };
  return [
    ...[...CASES, ...TRANSFORMERS].map((item) => withInputs(item, (dtype) => /int/.test(dtype))),
    ...CASES.map((item) => withInputs(item, () => true)),
    model({}, (g) => g.Reshape(external, listed)),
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
