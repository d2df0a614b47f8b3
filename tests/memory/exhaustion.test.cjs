// The wasm heap really runs out. tests/allocation fails the engine's allocations one by one.

const fl = require('fourlane');

const { fourlaneError } = require('../support/expectations.cjs');
const { model } = require('../support/onnx.cjs');
const { fillHeap, freeBytes, initSmall, SMALL_HEAP_BYTES } = require('./heap.cjs');
const { loadAndCall, SUBJECTS } = require('./subjects.cjs');

/** Free room moves a little with where the blocks lie. */
const SLACK_BYTES = 2000;

afterEach(() => fl.shutdown());

/** Tries `work` in a full heap, and then with more and more room until it succeeds. */
async function expectRecovery(work) {
  const expected = await work();
  const before = await freeBytes();
  const { blocks, release } = await fillHeap();
  let failures = 0;
  for (let result; result === undefined; release(Math.ceil(++failures / 10))) {
    expect(blocks.length).toBeGreaterThan(0);
    try {
      result = await work();
    } catch (error) {
      expect(error).toEqual(fourlaneError('out_of_memory', /./));
      continue;
    }
    expect(result).toEqual(expected);
  }
  release();
  expect(failures).toBeGreaterThan(1);
  expect(before - (await freeBytes())).toBeLessThan(SLACK_BYTES);
}

describe.each([1, 2])('on %i threads', (threads) => {
  beforeEach(() => initSmall({ threads }));

  test.each(Object.keys(SUBJECTS))('%s fails cleanly until there is room', async (name) => {
    const { load, call } = SUBJECTS[name];
    await expectRecovery(() => loadAndCall(SUBJECTS[name]));
    const subject = await load();
    await expectRecovery(() => call(subject));
  });
});

test('outputs that are never disposed of do not starve a model in a small heap', async () => {
  await initSmall({ threads: 1 });
  const negate = await fl.loadModel(
    model({ x: { dtype: 'float32' } }, (g, x) => g.Neg(x, { name: 'y' })),
  );
  const x = fl.ones(2 ** 18);
  const kept = Array.from(
    { length: (3 * SMALL_HEAP_BYTES) / 2 ** 20 },
    () => negate.runSync({ x }).y,
  );
  expect(kept.map((y) => y.max().item())).toEqual(kept.map(() => -1));
  expect(kept.map(() => negate.runSync({ x }).y.shape)).toEqual(kept.map(() => x.shape));
});
