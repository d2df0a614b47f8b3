const { loadTranslator } = require('fourlane/text');

require('../support/fourlane.cjs');
const { sentences } = require('./declaration.json');
const { FILES, REPOSITORIES } = require('./files.cjs');
const { pathOf, readJson } = require('./inputs.cjs');

const GERMAN = { prefix: 'translate English to German: ' };
const TEXT = sentences.join('\n');
const EXPECTED = readJson(FILES.t5Translations);
/** Scores that are closer than this may come in either order. */
const NEAR_TIE = 1e-3;

/** The share of words that two lists of translations have in common. */
function overlap(ours, theirs) {
  const counts = ours.map((text, i) => {
    const [a, b] = [text, theirs[i]].map((each) => each.split(' '));
    return [a.filter((word) => b.includes(word)).length, Math.max(a.length, b.length)];
  });
  const [shared, all] = counts.reduce(([a, b], [c, d]) => [a + c, b + d]);
  return shared / all;
}

describe('T5-small in float32', () => {
  let translator;
  beforeAll(async () => {
    translator = await loadTranslator(pathOf(REPOSITORIES.T5));
  });
  afterAll(() => translator.dispose());

  test("one beam gives the translations of Transformers' generate", async () => {
    const ours = (await translator.translate(TEXT, GERMAN)).split('\n');
    expect(ours).toEqual(
      EXPECTED.map(({ greedy }) => (greedy.margin > NEAR_TIE ? greedy.text : expect.any(String))),
    );
  });

  test('so do four, with the same runners-up and scores', async () => {
    const ours = await translator.nBest(TEXT, { ...GERMAN, beams: 4 });
    expect(ours.map(({ source }) => source)).toEqual(sentences);
    for (const [i, { translations }] of ours.entries()) {
      const { texts, scores } = EXPECTED[i].beams;
      for (const [rank, { text, score }] of translations.entries()) {
        expect(texts.filter((_, j) => Math.abs(scores[j] - scores[rank]) < NEAR_TIE)).toContain(
          text,
        );
        expect(score).toBeCloseTo(scores[rank], 3);
      }
    }
  });
});

test.each([1, 4])(
  'in int8, %i beams stay as close to float32 as on ONNX Runtime',
  async (beams) => {
    const translator = await loadTranslator(pathOf(REPOSITORIES.T5), { quantized: true });
    const ours = (await translator.translate(TEXT, { ...GERMAN, beams })).split('\n');
    translator.dispose();
    const [exact, theirs] = [EXPECTED, readJson(FILES.t5TranslationsQ8)].map((results) =>
      results.map((each) => (beams === 1 ? each.greedy.text : each.beams.texts[0])),
    );
    // Rounding sends each runtime its own way, which on this much text is worth a few words in 100.
    expect(overlap(ours, exact)).toBeGreaterThan(overlap(theirs, exact) - 0.03);
  },
);

test('a shortlist that holds the right words changes nothing', async () => {
  const expected = EXPECTED.slice(0, 8).map(({ greedy }) => greedy.text);
  const shortlist = expected.join(' ');
  const translator = await loadTranslator(pathOf(REPOSITORIES.T5), { shortlist });
  const ours = await translator.translate(sentences.slice(0, 8).join(' '), GERMAN);
  translator.dispose();
  expect(ours).toBe(shortlist);
});
