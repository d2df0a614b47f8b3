// Files past the limits in docs/limits.md, and loops without an end.

const { loadLanguageModel } = require('fourlane/text');
const { onnx } = require('onnx-proto');

const { fourlaneError } = require('../support/expectations.cjs');
const fl = require('../support/fourlane.cjs');
const { gguf, ggufShards, typed } = require('../support/gguf.cjs');
const { graph, localFunction, model } = require('../support/onnx.cjs');
const { tinyModel } = require('../support/tiny-models.cjs');
const { ints, scalar, value } = require('../support/values.cjs');

const MiB = 2 ** 20;
const X = { x: { dtype: 'float32', shape: [1] } };
const times = (count, make) => Array.from({ length: count }, (_, i) => make(i));
const zeros = (size) => ({ dtype: 'float32', shape: [size], data: new Float32Array(size) });

function external(size) {
  const externalData = [{ key: 'location', value: 'data' }];
  return { dtype: 'float32', shape: [size], proto: { dataLocation: 1, externalData } };
}

const joining = (parts) => model({}, (g) => g.Concat(...parts, { axis: 0 }));

/** Each function calls the next twice, and the last holds a constant. */
function doubling(depth, constant) {
  const call = (g, level, a) => g[`F${level}`](a, { domain: 'local' });
  const functions = times(depth, (i) =>
    localFunction(`F${i}`, ['a'], (g, a) => call(g, i + 1, call(g, i + 1, a))),
  );
  const last = localFunction(`F${depth}`, ['a'], (g, a) =>
    g.Add(a, g.Constant({ value: constant })),
  );
  return model(X, (g, x) => call(g, 0, x), 18, [...functions, last]);
}

function branches(depth) {
  const leaf = () => graph({}, (g) => g.Relu('x'));
  const choose = (g, inner) => g.If(scalar(1, 'bool'), { then_branch: inner, else_branch: leaf() });
  const body = times(depth, leaf).reduce((inner) => graph({}, (g) => choose(g, inner)));
  return model(X, (g) => choose(g, body));
}

function withGraph(proto) {
  return onnx.ModelProto.encode({ graph: proto, opsetImport: [{ version: 18 }] }).finish();
}

function safetensors(header) {
  const text = Buffer.from(JSON.stringify(header));
  return Buffer.concat([Buffer.from(BigUint64Array.of(BigInt(text.length)).buffer), text]);
}

function withArrays(...lengths) {
  const keys = lengths.map((length, i) => {
    const key = gguf({ metadata: { [i]: typed('uint8', []) } }).subarray(24, 49);
    key.writeBigUInt64LE(BigInt(length), 17);
    return key;
  });
  const start = gguf({ metadata: { ...lengths } }).subarray(0, 24);
  return Buffer.concat([start, ...keys.flatMap((key, i) => [key, Buffer.alloc(i === 0 ? 9 : 0)])]);
}

const EMPTY = { dtype: 'U8', shape: [0], data_offsets: [0, 0] };

test.each([
  ['fields', () => Buffer.alloc(2 ** 23 + 2, Buffer.of(8, 0)), /over 4194304 fields/],
  ['inputs', () => model(X, (g, x) => g.Sum(...times(2 ** 14 + 1, () => x))), /16384 inputs/],
  ['outputs', () => model(X, (g, x) => g.Split(x, { outputs: 2 ** 14 + 1 })), /16384 outputs/],
  ['attributes', () => model(X, (g, x) => g.Relu(x, { ...times(257, () => 1) })), /256 attributes/],
  [
    'values',
    () => withGraph({ initializer: Array(2 ** 19 + 1).fill({ dims: [0], dataType: 1 }) }),
    /524288 values/,
  ],
  [
    'declared axes',
    () => model(X, (g, x) => [[g.Relu(x), { dtype: 'float32', shape: times(9, () => 1) }]]),
    /8 axes/,
  ],
  ['nested graphs', () => branches(33), /nested too deeply/],
  ['inlined nodes', () => doubling(18, zeros(1)), /262144 nodes/],
  ['inlined bytes', () => doubling(10, zeros(MiB / 4)), /expand to over 256 MiB/],
  [
    'external tensors',
    () =>
      withGraph({ initializer: Array(2 ** 16 + 1).fill({ dataType: 1, ...external(1).proto }) }),
    /65536 external tensors/,
  ],
  ['copies of external data', () => joining(times(100, () => external(MiB))), /over 8 times/],
])('an ONNX model with too many %s is refused', async (_, make, message) => {
  const before = fl.memory().liveBytes;
  await expect(fl.loadModel(make())).rejects.toEqual(fourlaneError('unsupported', message));
  expect(fl.memory().liveBytes).toBeLessThanOrEqual(before);
});

test.each([
  ['tensors', () => ({ ...times(2 ** 18 + 1, () => EMPTY) }), 'unsupported', /262144/],
  ['keys', () => ({ __metadata__: { ...times(2 ** 18 + 1, String) } }), 'unsupported', /262144/],
  [
    'nested arrays',
    () => ({ a: { ...EMPTY, more: times(40, Array).reduce((inner) => [inner]) } }),
    'invalid_model',
    /JSON/,
  ],
  ['offsets', () => ({ a: { ...EMPTY, data_offsets: [0, 0, 0] } }), 'invalid_model', /two offsets/],
])('a safetensors file with too many %s is refused', async (_, make, code, message) => {
  await expect(fl.loadSafetensors(safetensors(make()))).rejects.toEqual(
    fourlaneError(code, message),
  );
});

test('a safetensors header that claims over 100 MB is refused unread', async () => {
  const file = safetensors({});
  file.writeUInt32LE(1e8);
  await expect(fl.loadSafetensors(file)).rejects.toThrow(/cut off/);
  file.writeUInt32LE(1e8 + 1);
  await expect(fl.loadSafetensors(file)).rejects.toThrow(/not a safetensors file/);
});

const withKeys = (metadata) => gguf(tinyModel('llama', { metadata }));
const withShape = (shape) => gguf({ tensors: [{ name: 'a', type: 0, shape, byteLength: 0 }] });

/** A GGUF file that claims a count, at the given offset of its preamble. */
function claiming(count, offset) {
  const file = gguf({});
  file.writeUInt32LE(count, offset);
  return file;
}

/** A shard with a long text in its header. */
function padded(shard, bytes) {
  const key = gguf({ metadata: { a: '' } }).subarray(24, 45);
  key.writeUInt32LE(bytes, 13);
  const file = Buffer.concat([
    shard.subarray(0, 24),
    key,
    Buffer.alloc(bytes, 'a'),
    shard.subarray(24),
  ]);
  file.writeUInt32LE(shard.readUInt32LE(16) + 1, 16);
  return file;
}

test.each([
  ['tensors', () => claiming(2 ** 16 + 1, 8), /65536 tensors/],
  ['keys', () => claiming(2 ** 16 + 1, 16), /65536 keys/],
  ['elements in an array', () => withArrays(2 ** 24 + 1), /elements in an array/],
  ['elements in all arrays', () => withArrays(9, 2 ** 24), /elements in its arrays/],
  ['elements in an axis', () => withShape([2 ** 24 + 1]), /elements in an axis/],
  ['axes', () => withShape(times(5, () => 1)), /4 axes/],
  ['shards', () => withKeys({ 'split.count': 1025 }), /1024 shards/],
  ['layers', () => withKeys({ 'llama.block_count': 1025 }), /from 1 to 1024/],
  ['heads', () => withKeys({ 'llama.attention.head_count': 1025 }), /from 1 to 1024/],
  ['features', () => withKeys({ 'llama.embedding_length': MiB + 1 }), /from 1 to 1048576/],
  ['features in a head', () => withKeys({ 'llama.attention.key_length': 4097 }), /from 1 to 4096/],
  // Each of these takes six bytes in JSON.
  ['control codes', () => gguf({ metadata: { a: '\0'.repeat(22 * MiB) } }), /bytes of metadata/],
  [
    "bytes in its shards' headers",
    () => ggufShards(tinyModel(), 2).map((shard) => padded(shard, 64 * MiB)),
    /shards have more than 134217728 bytes/,
  ],
])('a GGUF model with too many %s is refused', async (_, make, message) => {
  const before = fl.memory().liveBytes;
  await expect(loadLanguageModel(make())).rejects.toEqual(fourlaneError('invalid_model', message));
  expect(fl.memory().liveBytes).toBeLessThanOrEqual(before);
});

describe.each([false, true])('a signal stops a Loop with no end, with worker: %s', (worker) => {
  const BOOL = { dtype: 'bool' };
  const endless = (g, start, next) => {
    const state = { i: { dtype: 'int64' }, going: BOOL, state: X.x };
    const body = graph(state, (h, i, going, y) => [[going, BOOL], next(h, y)]);
    return g.Loop('', '', start, { body });
  };
  test.each([
    ['whose body has no nodes', (g, x) => endless(g, x, (h, y) => y)],
    ['that reads only constants', (g) => endless(g, zeros(1), (h, y) => h.Neg(y))],
    ['within another', (g, x) => endless(g, x, (h, y) => endless(h, y, (_, z) => z))],
  ])('%s', async (_, build) => {
    const loaded = await fl.loadModel(model(X, build), { worker });
    await expect(
      loaded.run({ x: fl.tensor([1]) }, { signal: AbortSignal.timeout(30) }),
    ).rejects.toMatchObject({ name: 'TimeoutError' });
    loaded.dispose();
  });
});

test.each([{}, { outputs: ['y', 'y'] }])(
  'an output that is listed twice is given once: %j',
  async (options) => {
    const bytes = model(X, (g, x) => [g.Relu(x, { name: 'y' }), 'y']);
    const loaded = await fl.loadModel(bytes, options);
    const x = fl.tensor([1]).abs();
    const before = fl.memory().tensors;
    fl.dispose(await loaded.run({ x }));
    expect(fl.memory().tensors).toBeLessThanOrEqual(before);
    expect(loaded.outputs.map(({ name }) => name)).toEqual(['y']);
    loaded.dispose();
  },
);

describe('constants are folded within a cap on memory', () => {
  async function bytesTakenBy(bytes) {
    const before = fl.memory().liveBytes;
    const loaded = await fl.loadModel(bytes);
    const taken = fl.memory().liveBytes - before;
    return [taken, loaded];
  }

  test('when each doubles the last', async () => {
    const double = (g, a) => g.Concat(a, a, { axis: 0 });
    const bytes = model({}, (g) => times(28, () => g).reduce((a) => double(g, a), zeros(1)));
    const [taken, loaded] = await bytesTakenBy(bytes);
    loaded.dispose();
    expect(taken).toBeLessThan(128 * MiB);
  });

  test('when there are many, and the rest is computed by the run', async () => {
    const bytes = model(X, (g, x) => {
      const filled = (i) => g.ConstantOfShape(ints(MiB / 4), { value: value('float32', [1], [i]) });
      const sum = times(200, filled).reduce((a, b) => g.Add(a, g.Add(b, scalar(1))), x);
      return g.ReduceMax(sum, { name: 'y' });
    });
    const [taken, loaded] = await bytesTakenBy(bytes);
    expect(taken).toBeLessThan(70 * MiB);
    expect((await loaded.run({ x: fl.tensor([0]) })).y.item()).toBe((200 * 201) / 2);
    loaded.dispose();
  });
});
