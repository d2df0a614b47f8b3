// Files past the limits in docs/limits.md, and names that must stay text.

const { loadLanguageModel } = require('fourlane/text');
const { onnx } = require('onnx-proto');

const { fourlaneError } = require('../support/expectations.cjs');
const fl = require('../support/fourlane.cjs');
const { gguf, typed } = require('../support/gguf.cjs');
const { localFunction, model } = require('../support/onnx.cjs');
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

function withGraph(graph) {
  return onnx.ModelProto.encode({ graph, opsetImport: [{ version: 18 }] }).finish();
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
  ['offsets', () => ({ a: { ...EMPTY, data_offsets: [0, 0, 0] } }), 'invalid_model', /two offsets/],
])('a safetensors file with too many %s is refused', async (_, make, code, message) => {
  await expect(fl.loadSafetensors(safetensors(make()))).rejects.toEqual(
    fourlaneError(code, message),
  );
});

test('a GGUF file whose arrays are too long together is refused', async () => {
  await expect(loadLanguageModel(withArrays(9, 2 ** 24))).rejects.toEqual(
    fourlaneError('invalid_model', /elements in its arrays/),
  );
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

describe('names stay text', () => {
  const ESCAPE = '\x1b[2J\x9b<b>';
  const SHOWN = '\\u001b[2J\\u009b<b>';

  test.each([false, true])("those of Object's own members, with worker: %s", async (worker) => {
    const inputs = { ['__proto__']: { dtype: 'float32', shape: ['toString'] }, constructor: X.x };
    const bytes = model(inputs, (g, a, b) => [a, g.Add(a, b, { name: 'valueOf' })]);
    const loaded = await fl.loadModel(bytes, { worker });
    const given = { ['__proto__']: fl.tensor([1]), constructor: fl.tensor([2]) };
    const outputs = Object.entries(await loaded.run(given));
    expect(outputs.map(([name, x]) => [name, x.item()])).toEqual([
      ['__proto__', 1],
      ['valueOf', 3],
    ]);
    await expect(loaded.run({})).rejects.toEqual(fourlaneError('invalid_argument', /missing/));
    loaded.dispose();
  });

  test('control codes are escaped in an error and in a profile', async () => {
    await expect(fl.loadModel(model(X, (g, x) => g[ESCAPE](x)))).rejects.toThrow(SHOWN);
    const loaded = await fl.loadModel(model(X, (g, x) => g.Relu(x, { name: ESCAPE })));
    expect(String(await loaded.profile({ x: fl.tensor([1]) }))).toContain(SHOWN);
    loaded.dispose();
  });

  test('a long one is shortened in an error', async () => {
    const long = 'n'.repeat(MiB);
    const bytes = model(X, (g) => g.Relu(long, { name: long }));
    const { message } = await fl.loadModel(bytes).catch((error) => error);
    expect(message).toMatch(/is read before anything defines it$/);
    expect(message.length).toBeLessThan(5000);
  });
});
