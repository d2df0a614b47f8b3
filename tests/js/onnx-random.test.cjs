const fl = require('../support/fourlane.cjs');
const { model, TYPES } = require('../support/onnx.cjs');
const { runFourlane } = require('../support/runners.cjs');
const { scalar, value } = require('../support/values.cjs');

const COUNT = 20000;
const filled = (element) => value('float32', [COUNT], Array(COUNT).fill(element));
const mean = (data) => data.reduce((sum, element) => sum + element, 0) / data.length;

/** The outputs of two runs of a model without inputs. */
async function runTwice(build) {
  const loaded = await fl.loadModel(model({}, build));
  const run = async () =>
    Object.values(await runFourlane(fl, loaded, {})).map(({ data }) => Array.from(data));
  const runs = [await run(), await run()];
  loaded.dispose();
  return runs;
}

test('a seed repeats from load to load, and the stream goes on from run to run', async () => {
  const build = (seed) => (g) => g.RandomNormal({ shape: [8], seed });
  const runs = await runTwice(build(1.5));
  expect(runs[0]).not.toEqual(runs[1]);
  expect(await runTwice(build(1.5))).toEqual(runs);
  expect(await runTwice(build(2.5))).not.toEqual(runs);
});

test('nodes without a seed differ from each other and from load to load', async () => {
  const build = (g) => [g.RandomUniform({ shape: [8] }), g.RandomUniform({ shape: [8] })];
  const [[first, second]] = await runTwice(build);
  expect(first).not.toEqual(second);
  expect((await runTwice(build))[0][0]).not.toEqual(first);
});

test('each operator draws from its distribution', async () => {
  const seed = 0.5;
  const logits = value('float32', [1, 3], [0.1, 0.2, 0.7].map(Math.log));
  const [[normal, uniform, coins, classes, dropped, mask]] = await runTwice((g) => {
    const dropout = g.Dropout(filled(3), scalar(0.25), scalar(1, 'bool'), { seed: 1, outputs: 2 });
    return [
      g.RandomNormalLike(filled(0), { seed, mean: 2.5, scale: 0.5 }),
      g.RandomUniformLike(filled(0), { seed, low: -1.5, high: 0.5 }),
      g.Bernoulli(filled(0.3), { seed }),
      g.Cast(g.Multinomial(logits, { seed, sample_size: COUNT }), { to: TYPES.float32 }),
      dropout[0],
      [dropout[1], { dtype: 'bool' }],
    ];
  });
  expect(mean(normal)).toBeCloseTo(2.5, 1);
  expect(mean(normal.map((x) => (x - 2.5) ** 2))).toBeCloseTo(0.25, 1);
  expect(Math.min(...uniform)).toBeCloseTo(-1.5, 2);
  expect(Math.max(...uniform)).toBeCloseTo(0.5, 2);
  expect(mean(coins)).toBeCloseTo(0.3, 1);
  for (const [index, odds] of [0.1, 0.2, 0.7].entries())
    expect(mean(classes.map((x) => x === index))).toBeCloseTo(odds, 1);
  expect(mean(mask)).toBeCloseTo(0.75, 1);
  expect(dropped).toEqual(mask.map((isKept) => isKept * 4));
});
