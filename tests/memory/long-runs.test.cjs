// Each run has a process of its own, whose peak resident memory is measured.

const { runScript } = require('../support/script.cjs');

function run(body) {
  const [result, peak] = runScript(`
    await fl.init();
    const result = await (async () => { ${body} })();
    return [result, process.resourceUsage().maxRSS * 1024];
  `);
  process.stdout.write(`${expect.getState().currentTestName}: ${Math.round(peak / 1e6)} MB\n`);
  return { result, peak };
}

test.each([['loop()'], ['fl.scope(loop)']])('20,000 undisposed results of 1 MiB in %s', (call) => {
  const { result, peak } = run(`
    const x = fl.ones(2 ** 18);
    const loop = () => {
      const kept = [];
      for (let i = 0; i < 20_000; i++) {
        const y = x.mul(i);
        if (i % 5000 === 0) kept.push([y, y.slice([5, 7])]);
        if (i % 5000 === 2500) kept.at(-1)[1].add_(1);
      }
      return kept;
    };
    return ${call}.map(([y]) => y.cast('float64').sum().item());
  `);
  expect(result).toEqual([0, 5000, 10_000, 15_000].map((i) => i * 2 ** 18 + 2));
  expect(peak).toBeLessThan(1e9);
});

test('10 million undisposed tiny results', () => {
  const { result, peak } = run(`
    const x = fl.ones(4);
    const kept = [];
    for (let i = 0; i < 1e7; i++) {
      const y = x.mul(i);
      if (i % 4e6 === 0) kept.push(y);
    }
    return kept.map((y) => y.max().item());
  `);
  expect(result).toEqual([0, 4e6, 8e6]);
  expect(peak).toBeLessThan(300e6);
});

test('1,000 training steps leave memory() flat', () => {
  const { result } = run(`
    const { train } = (await import('./tests/fixtures/files/write-checkpoint.cjs')).startRun(1);
    return [1, 1000].map((steps) => (train(steps), fl.memory()));
  `);
  expect(result[1]).toEqual(result[0]);
});

test('a tape far over the budget of cells, with writes, gives its gradient', () => {
  const { result } = run(`
    const count = fl.tensor(0);
    const f = (x) => {
      let y = x;
      for (let i = 0; i < 200_000; i++) {
        y = y.add(x);
        count.add_(1);
      }
      return y;
    };
    return [fl.grad(f)(fl.tensor(1)).item(), count.item()];
  `);
  expect(result).toEqual([200_001, 200_000]);
});
