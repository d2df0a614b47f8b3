// Tensors that the worker keeps from one run to the next: they are not sent twice, and never stale.

const { Worker } = require('node:worker_threads');

const fc = require('fast-check');

const fl = require('../support/fourlane.cjs');
const { model } = require('../support/onnx.cjs');

const ANY = { dtype: 'float32' };
const SUM = model({ a: ANY, b: ANY }, (g, a, b) => [
  g.Add(a, b, { name: 'sum' }),
  g.Identity(a, { name: 'same' }),
]);

const { postMessage } = Worker.prototype;
/** How many bytes each call has moved to the worker. */
const sent = [];
jest.spyOn(Worker.prototype, 'postMessage').mockImplementation(function (message, buffers) {
  if (message.path?.[0] === 'call')
    sent.push(buffers.reduce((total, { byteLength }) => total + byteLength, 0));
  postMessage.call(this, message, buffers);
});

let inWorker, local;
beforeAll(async () => {
  inWorker = await fl.loadModel(SUM, { worker: true });
  local = await fl.loadModel(SUM);
});
afterAll(() => jest.restoreAllMocks());

const sumOf = async (a, b) => (await inWorker.run({ a, b })).sum.toArray();

test('an unchanged input, and an output that is fed back, are not sent again', async () => {
  sent.length = 0;
  const b = fl.ones([1000]);
  let a = fl.zeros([1000]);
  for (let step = 0; step < 3; step++) a = (await inWorker.run({ a, b })).sum;
  // A new buffer has an eighth to spare.
  expect(sent).toEqual([9000, 0, 0]);
  expect(a.toArray()).toEqual(Array(1000).fill(3));
});

test("an output's buffer is used again once it is disposed of, and never while it is in use", async () => {
  const size = 10_000;
  const b = fl.ones([size]);
  const step = (a) => inWorker.run({ a, b });
  const first = await step(b);
  const view = first.sum.reshape([2, size / 2]);
  const second = await step(first.sum);
  fl.dispose(first);
  const data = second.same.data();
  second.same.dispose();
  sent.length = 0;
  const third = await step(second.sum);
  expect(sent[0]).toBeGreaterThanOrEqual(2 * 4 * size);
  // Shorter outputs in the same buffers show nothing of what those held.
  fl.dispose(third);
  const { sum } = await inWorker.run({ a: fl.zeros([size - 1]), b: fl.tensor([7]) });
  expect(sum.data()).toEqual(new Float32Array(size - 1).fill(7));
  expect(view.data()).toEqual(new Float32Array(size).fill(2));
  expect(data).toEqual(new Float32Array(size).fill(2));
  expect(second.sum.data()).toEqual(new Float32Array(size).fill(3));
});

test('a write by a compiled function that has captured the tensor is seen', async () => {
  const [a, b] = [fl.tensor([1]), fl.tensor([0])];
  const increment = fl.compile(() => void a.add_(1));
  expect(await sumOf(a, b)).toEqual([1]);
  for (const expected of [2, 3, 4]) {
    increment();
    expect(await sumOf(a, b)).toEqual([expected]);
  }
});

test('a write through the output of a model that passes its input on is seen', async () => {
  const [a, b] = [fl.tensor([1]), fl.tensor([0])];
  const { same } = local.runSync({ a, b });
  await sumOf(a, b);
  same.add_(1);
  expect(await sumOf(a, b)).toEqual(a.toArray());
});

test('runs see the present values, whatever happens to the tensors between them', async () => {
  const index = fc.nat(3);
  const action = fc.tuple(
    fc.constantFrom('run', 'run', 'overlap', 'cancel', 'fail', 'write', 'writeView', 'view', 'new'),
    index,
    index,
    index,
  );
  const property = fc.asyncProperty(fc.array(action, { minLength: 20 }), async (actions) => {
    let next = 0;
    const fresh = () => fl.tensor([next++, next++, next++, next++], { shape: [2, 2] });
    const tensors = Array.from({ length: 4 }, fresh);
    const unfinished = [];
    for (const [kind, i, j, k] of actions) {
      const inputs = { a: tensors[i], b: tensors[j] };
      const run = async () => {
        const expected = inputs.a
          .toArray()
          .map((row, r) => row.map((x, c) => x + inputs.b.toArray()[r][c]));
        const outputs = await inWorker.run(inputs);
        expect(outputs.sum.toArray()).toEqual(expected);
        return outputs;
      };
      if (kind === 'run') tensors[k] = (await run())[i % 2 ? 'sum' : 'same'];
      if (kind === 'overlap') unfinished.push(run());
      if (kind === 'cancel') {
        const controller = new AbortController();
        inWorker.run(inputs, { signal: controller.signal }).catch(() => undefined);
        controller.abort();
      }
      if (kind === 'fail')
        await expect(inWorker.run({ ...inputs, b: fl.ones([3]) })).rejects.toThrow();
      if (kind === 'write') tensors[i].add_(1);
      if (kind === 'writeView') tensors[i].slice([0, 1]).fill_(next++);
      if (kind === 'view') tensors[k] = tensors[i].transpose();
      if (kind === 'new') tensors[k] = fresh();
    }
    await Promise.all(unfinished);
  });
  await fc.assert(property, { numRuns: 50 });
});
