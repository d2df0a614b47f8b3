const { model } = require('../support/onnx.cjs');
const { floats, LAYER } = require('../support/site-models.cjs');
const { errorOf, openModel, rankingOf, statusOf, useSite } = require('../support/site.cjs');

const site = useSite({ 'Xenova/all-MiniLM-L6-v2/onnx/model.onnx': LAYER });
let page;
beforeAll(async () => (page = await site.open('race/')));

async function raceOn(bytes) {
  await openModel(page, bytes);
  await page.click('text="Start"');
}

test('stopping a race ends its workers', async () => {
  await page.click('text="Start"');
  await statusOf(page, /^Warming/);
  const closed = page.workers().map((worker) => new Promise((done) => worker.on('close', done)));
  expect(closed.length).toBeGreaterThanOrEqual(2);
  await page.click('text="Stop"');
  await Promise.all(closed);
  expect(await page.textContent('#status [role=alert]')).toBe('');
});

test('it compares the outputs, and gives the verdict that the medians show', async () => {
  await page.selectOption('#threads', '1');
  await page.click('text="Start"');
  const verdict = await statusOf(page, /as fast as|tie/);
  const [[ours, ourTime], [theirs, theirTime]] = await rankingOf(page);
  expect([ours, theirs]).toEqual([
    'Fourlane (relaxed build)',
    expect.stringMatching(/^onnxruntime-web \(1\./),
  ]);
  const [, winner, ratio = 1] = /^(\S+) is ([\d.]+) times/.exec(verdict) ?? [];
  const claimed = winner === 'Fourlane' ? ratio : 1 / ratio;
  expect(claimed / (theirTime / ourTime)).toBeCloseTo(1, 0.8);
  const conditions = await page.textContent('#conditions');
  expect(conditions).toMatch(/^Threads: 1\..* x \[1, 128, 512\]/);
  expect(Number(/outputs agree, to (\S+)/.exec(verdict)[1])).toBeLessThan(1e-5);
});

test('the verdict names onnxruntime-web when it wins, and owns up to a difference', async () => {
  const [verdict, agreement] = await page.evaluate(`import('./race.mjs').then((race) => [
    race.verdict([{ name: 'Fourlane', median: 30 }, { name: 'onnxruntime-web', median: 20 }]),
    race.describeAgreement(0.02),
  ])`);
  expect(verdict).toBe('onnxruntime-web is 1.50 times as fast as Fourlane here.');
  expect(agreement).toMatch(/^The outputs differ by 2.0%/);
});

test('there is no race when the outputs disagree', async () => {
  await raceOn(model({ x: floats(256) }, (g, x) => g.RandomNormalLike(x)));
  expect(await errorOf(page)).toMatch(/outputs disagree/);
  expect(await rankingOf(page)).toEqual([]);
});

test('a file that is no model is explained', async () => {
  await raceOn('<!doctype html><title>Sign in</title>');
  expect(await errorOf(page)).toMatch(/^Fourlane: .*HTML/);
});
