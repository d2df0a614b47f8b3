const { value } = require('../support/values.cjs');
const { dataOf, expectAsAccurate, expectClose, onBoth } = require('./agreement.cjs');
const { FILES, REPOSITORIES } = require('./files.cjs');
const { tokenizerOf } = require('./inputs.cjs');

const SENTENCES = [
  'The ferry leaves at six, unless the fog has not lifted by then.',
  'No.',
  'Interest rates were held at 4.25% for a third month in a row.',
  'Simmer the lentils with a bay leaf until they begin to fall apart.',
  'Which way is the railway station?',
  'A cache keeps recent results close at hand, so that they need not be computed twice.',
];

const tokenizer = tokenizerOf(REPOSITORIES.MINILM);

function batchOf(texts) {
  const rows = texts.map((text) => tokenizer.encode(text).ids);
  const length = Math.max(...rows.map((ids) => ids.length));
  const padded = (at) =>
    value(
      'int64',
      [rows.length, length],
      rows.flatMap((ids) => Array.from({ length }, (_, i) => at(ids, i))),
    );
  return {
    input_ids: padded((ids, i) => ids[i] ?? 0),
    attention_mask: padded((ids, i) => +(i < ids.length)),
    token_type_ids: padded(() => 0),
  };
}

const inputs = [...SENTENCES.map((text) => [text]), [SENTENCES.join(' ')], SENTENCES].map(batchOf);
const embed = async (file) => (await onBoth('run', { file, inputs })).map(dataOf);

describe('MiniLM', () => {
  let ours, exact;
  beforeAll(async () => ([ours, exact] = await embed(FILES.miniLm)));

  test('float32', () => expectClose(ours, exact));

  test.each([
    ['q8', FILES.miniLmQ8],
    ['q4', FILES.miniLmQ4],
    ['fp16', FILES.miniLmFp16],
  ])('%s', async (_, file) => expectAsAccurate(...(await embed(file)), exact));
});
