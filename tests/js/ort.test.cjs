// Makes the same calls on fourlane/ort and on onnxruntime-web.

const ort = require('fourlane/ort');

const { fourlaneError } = require('../support/expectations.cjs');
const fl = require('../support/fourlane.cjs');
const { model } = require('../support/onnx.cjs');
const { runScript } = require('../support/script.cjs');

const ROWS = { dtype: 'float32', shape: ['rows', 2] };
const OFFSET = {
  dtype: 'float32',
  shape: [2],
  proto: { dataLocation: 1, externalData: [{ key: 'location', value: 'weights' }] },
};
const BYTES = model({ x: ROWS }, (g, x) => [
  [g.Add(x, OFFSET, { name: 'sum' }), ROWS],
  [g.Cast(x, { to: 10, name: 'half' }), { ...ROWS, dtype: 'float16' }],
  [g.ArgMax(x, { axis: 1, name: 'best' }), { dtype: 'int64', shape: ['rows', 1] }],
]);

/** Runs in another process, since Jest cannot load ONNX Runtime. */
async function exercise({ env, InferenceSession, Tensor }, bytes) {
  const show = (tensor) => [
    tensor instanceof Tensor,
    tensor.type,
    tensor.dims,
    tensor.size,
    tensor.location,
    tensor.data.constructor.name,
    tensor.data.join(),
  ];
  const showAll = (outputs) =>
    Object.entries(outputs).map(([name, tensor]) => [name, show(tensor)]);
  const fails = (call) =>
    Promise.resolve()
      .then(call)
      .then(
        () => false,
        () => true,
      );

  env.wasm.numThreads = 1;
  const externalData = [{ path: 'weights', data: new Uint8Array(Float32Array.of(10, 20).buffer) }];
  const options = { externalData, executionProviders: ['wasm'], logSeverityLevel: 4 };
  const session = await InferenceSession.create(bytes, options);
  const padded = Uint8Array.from([0, 0, 0, ...bytes, 0]).buffer;
  const fixed = await InferenceSession.create(padded, 3, bytes.length, {
    ...options,
    freeDimensionOverrides: { rows: 3 },
  });
  const x = new Tensor('float32', [1, 2, 4, 3], [2, 2]);
  const disposed = new Tensor([true]);
  disposed.dispose();
  return {
    names: [session.inputNames, session.outputNames],
    metadata: [session.inputMetadata, session.outputMetadata, fixed.inputMetadata],
    all: showAll(await session.run({ x }, { tag: 'options, not fetches' })),
    byName: showAll(await session.run({ x }, ['best'])),
    byObject: showAll(await session.run({ x }, { half: null }, {})),
    tensors: [
      new Tensor('int64', [1, 2n]),
      new Tensor([true, false]),
      new Tensor(new Uint8ClampedArray(2)),
      new Tensor('float16', Uint16Array.of(0x3c00), []),
      new Tensor(new Int32Array(0), [2, 0]),
      x.reshape([4]),
    ].map(show),
    data: [(await x.getData()) === x.data, disposed.location],
    failures: {
      missingInput: await fails(() => session.run({})),
      unknownInput: await fails(() => session.run({ x, z: x })),
      unknownFetch: await fails(() => session.run({ x }, ['z'])),
      noFetch: await fails(() => session.run({ x }, [])),
      terminated: await fails(() => session.run({ x }, { terminate: true })),
      fixedSize: await fails(() => fixed.run({ x })),
      wrongDims: await fails(() => new Tensor('float32', [1], [2])),
      wrongClass: await fails(() => new Tensor('float32', new Int32Array(1))),
      disposed: await fails(() => disposed.data),
      released: await fails(() => session.release().then(() => session.run({ x }))),
    },
  };
}

const resultOn = (name, setUp = '') =>
  runScript(
    `const ort = await import('${name}'); ${setUp}; return (${exercise})(ort, Uint8Array.of(${BYTES}));`,
  );

test('gives what onnxruntime-web gives, here and through the worker', () => {
  const expected = resultOn('onnxruntime-web');
  expect(expected.all[0][1].at(-1)).toBe('11,22,14,23');
  expect(Object.values(expected.failures)).not.toContain(false);
  expect(resultOn('fourlane/ort')).toEqual(expected);
  expect(resultOn('fourlane/ort', 'ort.env.wasm.proxy = true')).toEqual(expected);
});

test('takes any tensor by its fields, fills a given one, and keeps nothing in the heap', async () => {
  const externalData = [{ path: './weights', data: new Blob([Float32Array.of(1, 1)]) }];
  const session = await ort.InferenceSession.create(BYTES, { externalData });
  const { sum } = await session.run({
    x: { type: 'float32', dims: [1, 2], data: Float32Array.of(1, 2) },
  });
  const target = new ort.Tensor(new Float32Array(2), [1, 2]);
  expect((await session.run({ x: sum }, { sum: target })).sum).toBe(target);
  expect([...target.data]).toEqual([3, 4]);
  await expect(session.run({ x: sum, y: [1] })).rejects.toEqual(
    fourlaneError('invalid_argument', /"y" must be a Tensor/),
  );
  await session.handler.dispose();
  expect(fl.memory().liveBytes).toBe(0);
  expect([...sum.data]).toEqual([2, 3]);
  expect(() => new ort.Tensor(['text'])).toThrow(fourlaneError('unsupported', /string tensors/));
});
