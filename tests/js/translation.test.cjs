const { cpSync, mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } = require('node:fs');
const { join } = require('node:path');

const { loadTranslator } = require('fourlane/text');

const { sources, cases } = require('../fixtures/marian/expected.json');
const { serve } = require('../support/browser.cjs');
const { fourlaneError } = require('../support/expectations.cjs');
const { scratchFolder } = require('../support/folders.cjs');
const fl = require('../support/fourlane.cjs');

const FIXTURES = join(__dirname, '../fixtures/marian');
const MERGED = join(FIXTURES, 'merged');
const GERMAN = { prefix: '>>deu<<' };
const PIECES = require('../fixtures/marian/merged/tokenizer.json').model.vocab.map(([p]) => p);

const scratch = scratchFolder();

/** A copy of a model's folder, with some of its text files edited. */
function edited(edits, layout = 'merged') {
  const folder = mkdtempSync(join(scratch, 'model-'));
  cpSync(join(FIXTURES, layout), folder, { recursive: true });
  for (const [name, edit] of Object.entries(edits)) {
    const file = join(folder, name);
    if (edit === null) rmSync(file);
    else writeFileSync(file, edit(readFileSync(file, 'utf8')));
  }
  return folder;
}
const withSettings = (settings) => (json) => JSON.stringify({ ...JSON.parse(json), ...settings });

async function using(folder, options, body) {
  const translator = await loadTranslator(folder, options);
  try {
    return await body(translator);
  } finally {
    translator.dispose();
  }
}
const translateOnce = (folder, options) =>
  using(folder, options, (translator) => translator.translate('Nine one seven.', GERMAN));

// The split files are from an older exporter, whose attention is not fused.
describe.each(['merged', 'split'])("a %s decoder agrees with Transformers' generate", (layout) => {
  test.each(cases.map((each) => [JSON.stringify(each.settings), each]))(
    '%s',
    async (_, { settings, results }) => {
      const folder = edited({ 'generation_config.json': withSettings(settings) }, layout);
      const { num_beams: beams, max_length: length = 24 } = settings;
      const sentences = await using(folder, {}, (translator) =>
        translator.nBest(sources.join(' '), { ...GERMAN, beams, maxTokens: length - 1 }),
      );
      expect(sentences.map(({ source }) => source)).toEqual(sources);
      expect(
        sentences.map(({ translations }) => ({
          texts: translations.map(({ text }) => text),
          scores: translations.flatMap(({ score }) => score ?? []),
        })),
      ).toEqual(
        results.map(({ texts, scores }) => ({
          texts,
          scores: scores.map((score) => expect.closeTo(score, 3)),
        })),
      );
    },
  );
});

describe('a text', () => {
  let translator;
  beforeAll(async () => {
    translator = await loadTranslator(MERGED);
  });
  afterAll(() => translator.dispose());
  const sourcesOf = async (text) =>
    (await translator.nBest(text, { ...GERMAN, beams: 1 })).map(({ source }) => source);

  test('keeps its white space, and what has no words', async () => {
    const text = '\ufeff  Nine seven.  Three.\r\n\r\n* * *\n\n\tFour five.\u00a0Six.\n';
    expect(await translator.translate(text, GERMAN)).toBe(
      '\ufeff  neun sieben.  drei.\r\n\r\n* * *\n\n\tvier fünf.\u00a0sechs.\n',
    );
    for (const blank of ['', ' \n', '12.5 %'])
      expect(await translator.translate(blank)).toBe(blank);
  });

  test('is not cut after a title, or where a line is only wrapped', async () => {
    const wrapped = 'Seven seven seven seven seven seven seven\r\n  eight.';
    expect(await sourcesOf(`Mr. J. Nine. So do I. ${wrapped}\nsix\nfive`)).toEqual([
      'Mr. J. Nine.',
      'So do I.',
      wrapped,
      'six',
      'five',
    ]);
  });

  test('gains spaces between sentences if its script had none', async () => {
    const sentences = await translator.nBest('一二。三。', GERMAN);
    expect(await translator.translate('一二。三。', GERMAN)).toBe(
      sentences.map(({ translations }) => translations[0].text).join(' '),
    );
    expect(sentences.map(({ index }) => index)).toEqual([0, 3]);
  });

  test('loses nothing of a sentence that is longer than the model can take', async () => {
    const clauses = Array(8).fill('Three four five six seven eight nine zero');
    expect(await sourcesOf(`${clauses.join(', ')}.`)).toEqual(
      clauses.map((clause, i) => clause + (i < 7 ? ',' : '.')),
    );
    for (const text of ['nine '.repeat(200), 'x'.repeat(200_000)])
      expect((await sourcesOf(text)).join('').replaceAll(' ', '')).toBe(text.replaceAll(' ', ''));
  });

  test('translates alike in one batch, in many, and a sentence at a time', async () => {
    const many = Array.from({ length: 45 }, (_, i) => sources[(i * 3) % sources.length]);
    for (const { settings, results } of cases.slice(0, 2)) {
      const expected = many.map((source) => results[sources.indexOf(source)].texts[0]);
      const translate = (text) =>
        translator.translate(text, { ...GERMAN, beams: settings.num_beams });
      expect(await translate(many.join('\n'))).toBe(expected.join('\n'));
      expect(await Promise.all(many.map(translate))).toEqual(expected);
    }
  });

  test('takes its language from the prefix, or from a code at its start', async () => {
    expect(translator.info).toEqual({
      architecture: 'marian',
      beams: 4,
      prefixes: ['>>fra<<', '>>deu<<'],
    });
    expect(await translator.translate('Three. Four.', { prefix: '>>fra<< ' })).toBe(
      'trois. quatre.',
    );
    expect(await translator.translate('>>fra<< Three. Four.')).toBe('trois. quatre.');
    await expect(translator.translate('One.', { prefix: '>>nld<<' })).rejects.toEqual(
      fourlaneError('invalid_argument', />>nld<<; it has >>fra<< >>deu<</),
    );
  });

  test('gives an unknown character neither the id of a comma nor that of a control token', async () => {
    const scoreOf = async (text) => (await translator.nBest(text, GERMAN))[0].translations[0].score;
    expect(await scoreOf('Nine☃ six.')).toBe(await scoreOf('Nine♥ six.'));
    expect(await scoreOf('Nine☃ six.')).not.toBe(await scoreOf('Nine, six.'));
    expect(await scoreOf('Nine</s> six.')).toBe(await scoreOf('Nine☃ ☃ six.'));
  });

  test('has the n best translations, which say if they were cut short', async () => {
    const [{ translations }] = await translator.nBest('Two.', { ...GERMAN, count: 2 });
    expect(translations).toMatchObject([
      { text: 'zwei.', truncated: false },
      { text: 'zwo.', truncated: false },
    ]);
    const [cut] = await translator.nBest('Nine six five.', { ...GERMAN, maxTokens: 3, count: 1 });
    expect(cut.translations).toMatchObject([{ text: 'neun sechs', truncated: true }]);
  });

  test.each([
    [42, {}, /expected a string, not Number/],
    ['One.', { beams: 0 }, /beams must be a whole number from 1 to 64, not 0/],
    ['One.', { beams: 2, count: 3 }, /count must be a whole number from 1 to 2/],
    ['One.', { maxTokens: 1.5 }, /maxTokens/],
    ['One.', { lengthPenalty: NaN }, /lengthPenalty/],
    ['One.', { prefix: 1 }, /prefix must be a string/],
    ['One.', { prefix: 'one '.repeat(20) }, /too little room/],
  ])('%p is refused with %p', async (text, options, message) => {
    await expect(translator.nBest(text, options)).rejects.toEqual(
      fourlaneError('invalid_argument', message),
    );
  });
});

describe('loading', () => {
  // The merged decoder dequantises its output layer, and the split ones multiply by it in integers.
  test.each(['merged', 'split'])(
    '%s int8 files translate, and score much as float32 does',
    async (layout) => {
      const text = 'Nine three seven. Four five six eight zero.';
      await using(join(FIXTURES, layout), { quantized: true }, async (translator) => {
        for (const beams of [1, 4])
          expect(await translator.translate(text, { ...GERMAN, beams })).toBe(
            'neun drei sieben. vier fünf sechs acht null.',
          );
        const [{ translations }] = await translator.nBest(sources[0], { ...GERMAN, count: 2 });
        expect(translations.map(({ score }) => score)).toEqual(
          cases[1].results[0].scores.slice(0, 2).map((score) => expect.closeTo(score, 1)),
        );
      });
    },
  );

  test.each([1, 4])('a shortlist bounds the words of %i beams', async (beams) => {
    const ids = ['▁zwo', '▁drei'].map((piece) => PIECES.indexOf(piece));
    for (const shortlist of [ids, new Set(ids), 'drei zwo']) {
      await using(MERGED, { shortlist }, async (translator) => {
        // The full stop comes from the source.
        expect(await translator.translate('Three two.', { ...GERMAN, beams })).toBe('drei zwo.');
      });
    }
  });

  test('takes JSON as Windows saves it, and settings from config.json alone', async () => {
    const mark = (json) =>
      `\ufeff${JSON.stringify({ ...JSON.parse(json), note: 'Лоза 猫 🙂' }, null, 2)}\n\n`.replaceAll(
        '\n',
        '\r\n',
      );
    const settings = { num_beams: 2, prefix: '>>fra<<', forced_bos_token_id: null };
    const folder = edited({
      'config.json': (json) => mark(withSettings(settings)(json)),
      'tokenizer.json': mark,
      'generation_config.json': null,
    });
    await using(folder, {}, async (translator) => {
      expect(translator.info.beams).toBe(2);
      expect(await translator.translate('Nine six.')).toBe('neuf six.');
    });
  });

  test('takes a URL, and reports progress over all the files', async () => {
    const server = await serve([FIXTURES]);
    const reports = [];
    const options = { cache: false, onProgress: (progress) => reports.push(progress) };
    try {
      expect(await translateOnce(new URL('split', server.url), options)).toBe('neun eins sieben.');
    } finally {
      await server.close();
    }
    const size = ['encoder_model', 'decoder_model', 'decoder_with_past_model']
      .map((name) => readFileSync(join(FIXTURES, `split/${name}.onnx`)).length)
      .reduce((a, b) => a + b);
    expect(reports.at(-1).loaded).toBe(size);
  });

  test('names what is wrong with a folder', async () => {
    const swapped = edited({});
    renameSync(
      join(swapped, 'onnx/encoder_model.onnx'),
      join(swapped, 'onnx/decoder_model_merged.onnx'),
    );
    cpSync(join(MERGED, 'onnx/encoder_model.onnx'), join(swapped, 'onnx/encoder_model.onnx'));
    for (const [folder, options, code, message] of [
      [join(scratch, 'nowhere'), {}, 'load_failed', /nowhere.config\.json/],
      [
        edited({ 'onnx/encoder_model_quantized.onnx': null }),
        { quantized: true },
        'load_failed',
        /neither onnx\/encoder_model_quantized/,
      ],
      [edited({ 'tokenizer.json': null }), {}, 'load_failed', /tokenizer\.json/],
      [edited({ 'tokenizer.json': () => '{}' }), {}, 'invalid_model', /tokenizer\.json/],
      [edited({ 'config.json': () => '<html>' }), {}, 'invalid_model', /config\.json is not JSON/],
      [swapped, {}, 'invalid_model', /not a translation model: it has no "logits"/],
      [MERGED, { shortlist: [9999] }, 'invalid_argument', /token 9999/],
      [MERGED, { shortlist: [] }, 'invalid_argument', /shortlist/],
      [new Uint8Array(1), {}, 'invalid_argument', /of a folder, not Uint8Array/],
    ])
      await expect(translateOnce(folder, options)).rejects.toEqual(fourlaneError(code, message));
  });
});

describe.each([false, true])('with worker: %p', (worker) => {
  const long = 'Nine one seven five. '.repeat(20_000);

  test('a signal stops a translation, and the next one works', async () => {
    await using(MERGED, { worker }, async (translator) => {
      const signal = AbortSignal.timeout(30);
      await expect(translator.translate(long, { signal })).rejects.toMatchObject({
        name: 'TimeoutError',
      });
      expect(await translator.translate('Nine.', GERMAN)).toBe('neun.');
    });
  });

  test('disposal ends the calls, and frees all memory', async () => {
    await translateOnce(MERGED, { worker });
    await fl.init();
    const before = fl.memory().liveBytes;
    const translator = await loadTranslator(MERGED, { worker });
    await translator.translate('Nine.', GERMAN);
    const running = translator.translate(long);
    translator.dispose();
    await expect(running).rejects.toMatchObject({ code: 'disposed' });
    await expect(translator.translate('Nine.')).rejects.toMatchObject({ code: 'disposed' });
    expect(fl.memory().liveBytes).toBe(before);
  });
});
