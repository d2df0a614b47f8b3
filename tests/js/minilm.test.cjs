const { readFileSync, writeFileSync } = require('node:fs');
const { join } = require('node:path');

const { Tokenizer } = require('@huggingface/tokenizers');

const { runElsewhere } = require('../support/elsewhere.cjs');
const { runWithHub } = require('../support/examples.cjs');
const { scratchFolder } = require('../support/folders.cjs');
const { describeWithModel, MODEL_FOLDER, MODEL_PATH } = require('../support/minilm.cjs');
const { maxDifference, value } = require('../support/values.cjs');

const SENTENCES = [
  'The harbour was quiet until the fishing boats came back at dawn.',
  'Yes.',
  'Prices of wheat fell by 3.5% after a record harvest in the south.',
  'Der Zug nach München hat zwanzig Minuten Verspätung.',
  'A compiler checks types before the program ever runs, which catches many mistakes early.',
  'Where did I leave my keys?',
  'Knead the dough for ten minutes, then let it rise somewhere warm.',
  '東京は今日とても寒いです。',
];

function batchOf(rows) {
  const shape = [rows.length, Math.max(...rows.map((row) => row.length))];
  const padded = (at) =>
    value(
      'int64',
      shape,
      rows.flatMap((row) => Array.from({ length: shape[1] }, (_, i) => at(row, i))),
    );
  return {
    input_ids: padded((row, i) => row[i] ?? 0),
    attention_mask: padded((row, i) => +(i < row.length)),
    token_type_ids: padded(() => 0),
  };
}

describeWithModel('all-MiniLM-L6-v2', () => {
  const LENGTHS = [1, 2, 3, 7, 16, 33, 128, 257, 511, 512];
  const NAMES = [
    ...LENGTHS.map((length) => `${length} tokens`),
    '8 sentences, padded',
    '8 texts of 1 to 512 tokens, padded',
  ];
  let ours, threaded, theirs;

  beforeAll(() => {
    const tokenizer = new Tokenizer(
      require(join(MODEL_FOLDER, 'tokenizer.json')),
      require(join(MODEL_FOLDER, 'tokenizer_config.json')),
    );
    const prose = tokenizer.encode(SENTENCES.join(' ').repeat(6)).ids;
    expect(prose.length).toBeGreaterThan(512);
    const batches = [
      ...LENGTHS.map((length) => [prose.slice(0, length)]),
      SENTENCES.map((sentence) => tokenizer.encode(sentence).ids),
      [1, 512, 40, 2, 300, 129, 64, 9].map((length) => prose.slice(0, length)),
    ];
    const jobs = batches.map((rows) => ({ path: MODEL_PATH, inputs: batchOf(rows) }));
    [ours, threaded, theirs] = [{ threads: 1 }, { threads: 2 }, 'ort'].map((runtime) =>
      runElsewhere(runtime, jobs).map((outputs) => outputs.last_hidden_state),
    );
  });

  test.each(NAMES.map((name, index) => [name, index]))(
    '%s: within 1e-4 of ONNX Runtime, and bit-identical on 2 threads',
    (_, index) => {
      expect(ours[index].shape).toEqual(theirs[index].shape);
      expect(maxDifference(ours[index].data, theirs[index].data)).toBeLessThan(1e-4);
      expect(maxDifference(threaded[index].data, ours[index].data)).toBe(0);
    },
  );
});

describeWithModel('the search example', () => {
  const folder = scratchFolder();

  function search(query, contents, files = {}) {
    if (contents !== undefined) writeFileSync(join(folder, 'my nötes.txt'), contents);
    const args = [query, contents === undefined ? 'absent.txt' : 'my nötes.txt'];
    return runWithHub({ 'Xenova/all-MiniLM-L6-v2': MODEL_FOLDER, ...files }, 'search', args, {
      cwd: folder,
    });
  }

  test('ranks lines from a file with a BOM, CRLF, blank lines and a very long line', async () => {
    const { stdout, status } = await search(
      'baking bread',
      `\ufeff${[...SENTENCES, '', ' ', 'ships '.repeat(2000)].join('\r\n')}\r\n`,
    );
    expect(status).toBe(0);
    expect(stdout).toMatch(
      /baking bread\n\n +0\.\d+ {2}Knead the dough[^\r]*embedded 9 lines in [\d.]+ ms/,
    );
  });

  test("takes any script, old Mac line ends, and a tokenizer's JSON as Windows saves it", async () => {
    const files = ['tokenizer.json', 'tokenizer_config.json'].map((name) => [
      `Xenova/all-MiniLM-L6-v2/${name}`,
      Buffer.from(`\ufeff${readFileSync(join(MODEL_FOLDER, name))}\n\n`.replaceAll('\n', '\r\n')),
    ]);
    const { stdout } = await search(SENTENCES[7], SENTENCES.join('\r'), Object.fromEntries(files));
    expect(stdout).toMatch(/ 1\.000 {2}東京は今日とても寒いです。\n.*embedded 8 lines/s);
  });

  test.each([
    ['a missing file', undefined, /absent\.txt/],
    ['an empty file', '\n\n', /no lines/],
    ['UTF-16', Buffer.from('\ufeffhello', 'utf16le'), /not UTF-8/],
  ])('explains %s', async (_, contents, message) => {
    expect(await search('anything', contents)).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(message),
    });
  });
});
