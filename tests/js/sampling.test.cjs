const fc = require('fast-check');
const { loadLanguageModel } = require('fourlane/text');

const { fourlaneError } = require('../support/expectations.cjs');
require('../support/fourlane.cjs');
const { collect, idsOf } = require('../support/generation.cjs');
const { gguf } = require('../support/gguf.cjs');
const { tinyModel } = require('../support/tiny-models.cjs');

// Not a multiple of any vector or block.
const SIZE = 1003;
let llm;
beforeAll(async () => {
  const sizes = { vocabulary: SIZE, layers: 1, width: 32, contextLength: 4096 };
  llm = await loadLanguageModel(gguf(tinyModel('llama', sizes)));
});

/** Draws tokens from fixed logits, given by id. The others are -Infinity. */
function draw(values, options, prompt = [0]) {
  const logits = Object.assign(new Float32Array(SIZE).fill(-Infinity), values);
  const editLogits = (given) => given.set(logits);
  return collect(
    llm.generate(prompt, { seed: 1, temperature: 1, ignoreEos: true, editLogits, ...options }),
  );
}

/** The definition, by sorting: pairs of an id and its probability. */
function distribution(values, { temperature = 1, topK = 0, topP = 1, minP = 0 }) {
  const normalized = (pairs) => {
    const total = pairs.reduce((sum, [, weight]) => sum + weight, 0);
    return pairs.map(([id, weight]) => [id, weight / total]);
  };
  const sorted = Object.entries(values)
    .sort(([, a], [, b]) => b - a)
    .slice(0, topK || SIZE);
  const pairs = normalized(
    sorted.map(([id, logit]) => [Number(id), Math.exp((logit - sorted[0][1]) / temperature)]),
  );
  let before = 0;
  const nucleus = pairs.filter(([, p], rank) => (before += p) - p < topP || rank === 0);
  return normalized(nucleus.filter(([, p]) => p >= minP * pairs[0][1]));
}

const SPREAD = { 0: 1, 3: 0.5, 255: 2, 256: -1, 700: 1.5, 1001: 0, 1002: 2.2 };

test.each([
  {},
  { temperature: 0.5 },
  { temperature: 3 },
  { topK: 3 },
  { topK: 100 },
  { topK: 2, temperature: 1e30 },
  { topP: 0.7 },
  { minP: 0.25 },
  { topK: 4, topP: 0.8 },
  { temperature: 2, topK: 6, topP: 0.95, minP: 0.5 },
])('%j draws from the right distribution', async (options) => {
  const count = 1500;
  const ids = idsOf(await draw(SPREAD, { ...options, maxTokens: count }));
  const expected = distribution(SPREAD, options);
  expect(new Set(ids)).toEqual(new Set(expected.map(([id]) => id)));
  for (const [id, p] of expected) {
    const deviation = Math.abs(ids.filter((drawn) => drawn === id).length - count * p);
    expect(deviation).toBeLessThan(4 * Math.sqrt(count * p * (1 - p)));
  }
});

test('filters keep what sorting would, over a whole vocabulary', () =>
  fc.assert(
    fc.asyncProperty(
      fc.nat(),
      fc.record({
        topK: fc.constantFrom(0, 1, 7, 300, 5000),
        topP: fc.constantFrom(0.05, 0.3, 0.9, 1),
        minP: fc.constantFrom(0, 0.1, 0.8),
      }),
      async (phase, options) => {
        const values = Float32Array.from(
          { length: SIZE },
          (_, id) => 9 * Math.sin(id + phase) ** 31,
        );
        const kept = Object.fromEntries(
          distribution(values, options).map(([id]) => [id, values[id]]),
        );
        // The same seed meets the same weights, so it picks the same tokens.
        expect(idsOf(await draw(values, { ...options, maxTokens: 40 }))).toEqual(
          idsOf(await draw(kept, { maxTokens: 40 })),
        );
      },
    ),
    { seed: 1, numRuns: 60 },
  ));

test.each([{ temperature: 0 }, { temperature: 1e-44 }, { topK: 1 }, { topP: 0 }, { minP: 1 }])(
  '%j takes the likeliest token',
  async (options) => {
    expect(new Set(idsOf(await draw(SPREAD, { ...options, maxTokens: 30 })))).toEqual(
      new Set([1002]),
    );
  },
);

test('a seed repeats, and other seeds differ', async () => {
  const run = async (seed) => idsOf(await draw(SPREAD, { seed, maxTokens: 40 })).join();
  expect(await run(7)).toBe(await run(7));
  const runs = [];
  for (const seed of [7, 8, -7, 2 ** 32 + 7, undefined, undefined]) runs.push(await run(seed));
  expect(new Set(runs).size).toBe(6);
});

test('the penalty divides positive logits and multiplies negative ones, once, within its window', async () => {
  const options = { temperature: 0, repetitionPenalty: 2, maxTokens: 5 };
  const ids = async (...args) => idsOf(await draw(...args));
  expect(await ids({ 1: 4, 2: 3, 3: 1.9 }, options)).toEqual([1, 2, 1, 1, 1]);
  expect(await ids({ 1: -1, 2: -1.5, 3: -2.5 }, options, [1])).toEqual([2, 1, 1, 1, 1]);
  expect(await ids({ 1: 4, 2: 3 }, { ...options, repetitionWindow: 1 })).toEqual([1, 2, 1, 2, 1]);
});

test('log-probabilities are those before the temperature and filters', async () => {
  const expected = distribution(SPREAD, {}).map(([id, p]) => ({
    id,
    logProbability: expect.closeTo(Math.log(p), 5),
  }));
  const options = { temperature: 5, topK: 4, repetitionPenalty: 1.5, maxTokens: 10 };
  for (const count of [3, 1e6]) {
    for (const token of await draw(SPREAD, { ...options, logProbabilities: count })) {
      expect(token).toMatchObject(expected.find(({ id }) => id === token.id));
      expect(token.alternatives).toMatchObject(expected.slice(0, count));
    }
  }
  const [token] = await draw({ 65: 0 }, { maxTokens: 1, logProbabilities: 1 });
  expect(token.alternatives).toEqual([{ id: 65, text: 'A', logProbability: 0 }]);
});

test('an infinite logit wins, and NaN or no token at all is an error', async () => {
  const options = { maxTokens: 1, logProbabilities: true };
  expect(await draw({ 5: Infinity, 6: 1 }, options)).toMatchObject([{ id: 5, logProbability: 0 }]);
  await expect(draw({ 1: 0, 1002: NaN }, options)).rejects.toEqual(
    fourlaneError('invalid_argument', /token 1002 is NaN/),
  );
  await expect(draw({}, options)).rejects.toEqual(
    fourlaneError('invalid_argument', /every logit is -Infinity/),
  );
});
