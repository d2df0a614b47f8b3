// An address above 2 GiB is negative as an int32. Results there must equal those at the bottom.

const { createHash } = require('node:crypto');

const fl = require('fourlane');

const { CASES: MODEL_CASES } = require('../parity/cases.cjs');
const { LARGE_CASES } = require('../parity/large-cases.cjs');
const { CASES, runnerFor } = require('../support/op-table.cjs');
const { runFourlane } = require('../support/runners.cjs');
const { nativeOf, occupyBelow } = require('./heap.cjs');
const { loadAndCall, MODELS, SUBJECTS } = require('./subjects.cjs');

const { call, gradients, make } = runnerFor(fl);

const hashOf = (arrays) =>
  arrays.reduce((hash, data) => hash.update(data), createHash('sha1')).digest('hex');

async function computeAll() {
  const results = {};
  for (const [index, item] of [...CASES, ...LARGE_CASES].entries()) {
    results[`${index} ${item.name}`] = fl.scope(() => {
      const inputs = item.inputs.map(make);
      const slopes = item.gradients ? gradients(item, inputs) : [];
      return hashOf([...slopes, ...call(item, inputs), ...inputs].map((x) => x.data()));
    });
  }
  for (const { name, bytes, inputs } of MODEL_CASES) {
    const model = await fl.loadModel(bytes);
    results[name] = hashOf(
      Object.values(await runFourlane(fl, model, inputs)).map(({ data }) => data),
    );
    model.dispose();
  }
  // So long a prompt moves the buffer of arguments up too.
  const llm = await MODELS['a language model'].load();
  results.logits = hashOf([(await llm.logits(Array(300).fill(7))).data()]);
  for await (const token of llm.generate('Hi', { maxTokens: 1, seed: 1, logProbabilities: 3 }))
    results.token = token;
  for (const [name, subject] of Object.entries(SUBJECTS))
    results[name] = await loadAndCall(subject);
  return results;
}

let expected;
beforeAll(async () => {
  await fl.init({ threads: 1 });
  expected = await computeAll().finally(fl.shutdown);
});
afterEach(() => fl.shutdown());

test.each([
  ['across the 2 GiB address', 1, 2 ** 31 - 2 ** 17],
  ['near the 4 GiB address', 2, 2 ** 32 - 2 ** 27],
])('every op, gradient, model and file %s, on %i threads', async (_, threads, address) => {
  await fl.init({ threads });
  await occupyBelow(address);
  expect((await nativeOf()).allocate(4096)).toBeGreaterThan(address);
  expect(await computeAll()).toEqual(expected);
});

test('a tensor of 384 MiB that lies across the 2 GiB address is right at both ends', async () => {
  await fl.init({ threads: 2 });
  await occupyBelow(2 ** 31 - 2 ** 27);
  const [rows, columns] = [3 * 2 ** 13, 2 ** 12];
  const x = fl.arange(0, rows).cast('float32').unsqueeze(1).add(fl.ones(columns));
  x.mul_(2);
  const ends = fl.tensor([0, rows - 1], { dtype: 'int32' });
  expect(x.max(1).take(ends).toArray()).toEqual([2, 2 * rows]);
  expect(x.matmul(fl.ones(columns)).take(ends).toArray()).toEqual([
    2 * columns,
    2 * rows * columns,
  ]);
  expect(x.slice([-1], [-2]).toArray()).toEqual([[2 * rows, 2 * rows]]);
});
