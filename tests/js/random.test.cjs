const fl = require('../support/fourlane.cjs');
const { runScript } = require('../support/script.cjs');

/** Threefry-2x32-20, a round at a time, as Salmon et al. (2011) define it. */
function threefry(counter, key) {
  const keys = [...key, key[0] ^ key[1] ^ 0x1bd11bda];
  const x = Uint32Array.of(counter[0] + keys[0], counter[1] + keys[1]);
  for (let round = 0; round < 20; round++) {
    const turn = [13, 15, 26, 6, 17, 29, 16, 24][round % 8];
    x[0] += x[1];
    x[1] = ((x[1] << turn) | (x[1] >>> (32 - turn))) ^ x[0];
    if (round % 4 < 3) continue;
    const injection = (round + 1) / 4;
    x[0] += keys[injection % 3];
    x[1] += keys[(injection + 1) % 3] + injection;
  }
  return [...x];
}

test("the reference gives Random123's known answers", () => {
  const ones = [0xffffffff, 0xffffffff];
  expect(threefry([0, 0], [0, 0])).toEqual([0x6b200159, 0x99ba4efe]);
  expect(threefry(ones, ones)).toEqual([0x1cb996fc, 0xbb002be7]);
  expect(threefry([0x243f6a88, 0x85a308d3], [0x13198a2e, 0x03707344])).toEqual([
    0xc4923a9c, 0x483df7a0,
  ]);
});

test.each([
  [0n, 0n],
  [0x0370734413198a2en, 2n ** 32n - 16n],
  [2n ** 64n - 1n, 2n ** 64n - 8n],
])('seed %s gives the words of Threefry from counter %s', (seed, start) => {
  const halves = (word) => [word, word >> 32n].map((half) => Number(BigInt.asUintN(32, half)));
  const generator = new fl.Generator();
  generator.loadState({ words: fl.tensor(BigUint64Array.of(seed, start)) });
  const actual = [1024, 100].flatMap((size) => fl.rand(size, { generator }).toArray());
  // Each 8 counters give their first words, and then their second ones.
  const expected = actual.map((_, i) => {
    const counter = start + BigInt((i >> 4) * 8 + (i % 8));
    return (threefry(halves(counter), halves(seed))[(i >> 3) % 2] >>> 8) / 2 ** 24;
  });
  expect(actual).toEqual(expected);
});

const COUNT = 100_000;

/** Each outcome must be within five deviations of its expected count. */
function expectOdds(outcomes, odds) {
  const counts = odds.map(() => 0);
  for (const outcome of outcomes) counts[Number(outcome)]++;
  expect(counts).toHaveLength(odds.length);
  odds.forEach((p, i) =>
    expect(Math.abs(counts[i] - p * outcomes.length)).toBeLessThanOrEqual(
      5 * Math.sqrt(outcomes.length * p * (1 - p)),
    ),
  );
}

describe('distributions', () => {
  beforeEach(() => fl.seed(1));

  test.each(['float16', 'float32', 'float64'])('uniform and normal in %s', (dtype) => {
    expectOdds(
      fl.rand(COUNT, { low: -1, high: 3, dtype }).floor().add(1).toArray(),
      [0.25, 0.25, 0.25, 0.25],
    );
    const z = fl.randn(COUNT, { mean: 1, std: 2, dtype }).cast('float64').sub(1).div(2);
    expectOdds(
      z.floor().clip(-4, 3).add(4).toArray(),
      [0.00135, 0.0214, 0.13591, 0.34134, 0.34134, 0.13591, 0.0214, 0.00135],
    );
    // Box-Muller makes its pairs 8 apart.
    for (const lag of [1, 8])
      expect(Math.abs(z.mul(z.roll(lag)).mean().item())).toBeLessThan(5 / Math.sqrt(COUNT));
  });

  test('integers, permutations and categories', () => {
    expectOdds(fl.randint(-1, 2, COUNT).add(1).toArray(), [1 / 3, 1 / 3, 1 / 3]);
    expect(fl.randperm(1000).sort().toArray()).toEqual([...Array(1000).keys()]);
    const orders = ['012', '021', '102', '120', '201', '210'];
    expectOdds(
      Array.from({ length: 3000 }, () => orders.indexOf(fl.randperm(3).data().join(''))),
      orders.map(() => 1 / 6),
    );
    const odds = [0.7, 0, 0.29, 0.01];
    expectOdds(fl.tensor(odds).log().expand([COUNT, 4]).categorical().toArray(), odds);
  });

  test.each([0, 0.25, 1])('dropout at a rate of %d', (rate) => {
    const y = fl.full(COUNT, 3).dropout(rate);
    expectOdds(y.ne(0).toArray(), [rate, 1 - rate]);
    expect(y.max().item()).toBeCloseTo(rate < 1 ? 3 / (1 - rate) : 0, 6);
  });
});

test('a seed repeats, and a stream of its own leaves the default one alone', () => {
  fl.seed(7);
  const expected = fl.rand(4).toArray();
  fl.seed(7);
  expect(fl.rand(4, { seed: 7 }).toArray()).toEqual(expected);
  expect(fl.rand(4, { generator: new fl.Generator(7n) }).toArray()).toEqual(expected);
  expect(fl.rand(4).toArray()).toEqual(expected);
  expect(fl.rand(4).toArray()).not.toEqual(expected);
});

test('one thread and two give the same bits, and a stream outlives a shutdown', () => {
  const [one, two] = runScript(`
    const { createHash } = await import('node:crypto');
    const hashes = [];
    for (const threads of [1, 2]) {
      await fl.init({ threads });
      fl.seed(1);
      const first = fl.randn(300_001);
      if (threads === 2) fl.shutdown(), await fl.init({ threads });
      const all = [first, fl.rand(300_001), fl.randint(0, 99, 300_001), fl.randperm(9999), first.dropout(0.5)];
      hashes.push(all.map((x) => createHash('sha256').update(x.data()).digest('hex')));
      fl.shutdown();
    }
    return hashes;
  `);
  expect(new Set(one).size).toBe(5);
  expect(two).toEqual(one);
});

test.each([
  [() => fl.seed(0.5), /whole number/],
  [() => fl.rand(1, { generator: 1 }), /must be a Generator/],
  [() => fl.rand(1, { generator: new fl.Generator(), seed: 1 }), /not both/],
  [() => fl.rand(1, { dtype: 'int32' }), /gives floats/],
  [() => fl.randn(1, { std: -1 }), /negative/],
  [() => fl.randint(0, 300, 1, { dtype: 'uint8' }), /that uint8 holds/],
  [() => fl.randperm(300, { dtype: 'uint8' }), /that uint8 holds/],
  [() => fl.ones(1).dropout(2), /from 0 to 1/],
])('refuses %s', (call, message) => expect(call).toThrow(message));
