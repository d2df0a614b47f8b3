// Names from a file stay text.

const ort = require('fourlane/ort');
const { loadLanguageModel } = require('fourlane/text');

const { fourlane, writeFiles } = require('../support/command.cjs');
const { fourlaneError } = require('../support/expectations.cjs');
const fl = require('../support/fourlane.cjs');
const { gguf } = require('../support/gguf.cjs');
const { model } = require('../support/onnx.cjs');
const { tinyModel } = require('../support/tiny-models.cjs');
const { fileWithVocabulary } = require('../support/vocabularies.cjs');

const X = { x: { dtype: 'float32', shape: [1] } };
const MEMBERS = ['__proto__', 'constructor', 'toString'];
const ESCAPE = '\x1b[2J\x9b<b>';
const SHOWN = '\\u001b[2J\\u009b<b>';

test.each([false, true])("inputs named as Object's members, with worker: %s", async (worker) => {
  const inputs = { ['__proto__']: { dtype: 'float32', shape: ['toString'] }, constructor: X.x };
  const bytes = model(inputs, (g, a, b) => [a, g.Add(a, b, { name: 'valueOf' })]);
  const loaded = await fl.loadModel(bytes, { worker });
  const given = { ['__proto__']: fl.tensor([1]), constructor: fl.tensor([2]) };
  const outputs = Object.entries(await loaded.run(given));
  expect(outputs.map(([name, x]) => [name, x.item()])).toEqual([
    ['__proto__', 1],
    ['valueOf', 3],
  ]);
  await expect(loaded.run({})).rejects.toEqual(fourlaneError('invalid_argument', /missing/));
  loaded.dispose();
});

test('control codes are escaped in an error and in a profile', async () => {
  await expect(fl.loadModel(model(X, (g, x) => g[ESCAPE](x)))).rejects.toThrow(SHOWN);
  const loaded = await fl.loadModel(model(X, (g, x) => g.Relu(x, { name: ESCAPE })));
  expect(String(await loaded.profile({ x: fl.tensor([1]) }))).toContain(SHOWN);
  loaded.dispose();
});

test('a long name is shortened in an error', async () => {
  const long = 'n'.repeat(2 ** 20);
  const bytes = model(X, (g) => g.Relu(long, { name: long }));
  const { message } = await fl.loadModel(bytes).catch((error) => error);
  expect(message).toMatch(/is read before anything defines it$/);
  expect(message.length).toBeLessThan(5000);
});

test.each(MEMBERS)('external data in a file named %s', async (location) => {
  const proto = { dataLocation: 1, externalData: [{ key: 'location', value: location }] };
  const bytes = model({}, (g) => g.Neg({ ...X.x, proto }, { name: 'y' }));
  await expect(fl.loadModel(bytes, { externalData: {} })).rejects.toThrow(`data in "${location}"`);
  const loaded = await fl.loadModel(bytes, {
    externalData: { [location]: Float32Array.of(2).buffer },
  });
  expect((await loaded.run({})).y.item()).toBe(-2);
  loaded.dispose();
});

test.each(MEMBERS)('an output of fourlane/ort named %s', async (name) => {
  const session = await ort.InferenceSession.create(model(X, (g, x) => g.Neg(x, { name })));
  for (const fetches of [[], [[name]], [{ [name]: null }]]) {
    const outputs = await session.run({ x: new ort.Tensor('float32', [2], [1]) }, ...fetches);
    expect(Object.entries(outputs).map(([key, { data }]) => [key, ...data])).toEqual([[name, -2]]);
  }
  await session.release();
});

test('keys of safetensors metadata', () => {
  const entries = MEMBERS.map((name) => [name, 'text']);
  const { metadata } = fl.decodeSafetensors(fl.encodeSafetensors({}, Object.fromEntries(entries)));
  expect(Object.entries(metadata)).toEqual(entries);
});

test.each([
  // Its pre-tokenizer would split __proto__.
  ...MEMBERS.slice(1).map((word) => ['byte pairs', word]),
  ...MEMBERS.map((word) => ['SentencePiece', word]),
])('a token of %s named %s', async (kind, word) => {
  const pairs = [...word].slice(1).map((letter, i) => [word.slice(0, i + 1), letter]);
  const pieces = new Set([...word, ...pairs.map((pair) => pair.join(''))]);
  const tokens = ['<unk>', '<s>', '</s>', '<|endoftext|>', ...pieces];
  const vocabulary = {
    tokens,
    types: tokens.map((_, id) => (id < 4 ? 3 : 1)),
    ...(kind === 'byte pairs'
      ? { merges: pairs.map((pair) => pair.join(' ')) }
      : { scores: tokens.map(({ length }) => length) }),
  };
  const plain = { 'tokenizer.ggml.add_space_prefix': false, 'tokenizer.ggml.add_bos_token': false };
  const llm = await loadLanguageModel(fileWithVocabulary(vocabulary, plain));
  expect([...(await llm.tokenize(word))]).toEqual([tokens.indexOf(word)]);
  expect(await llm.detokenize([tokens.indexOf(word)])).toBe(word);
  llm.dispose();
});

test("the command shows a GGUF file's keys, values and errors as text", async () => {
  const metadata = { ['__proto__']: ['a'], [ESCAPE]: ESCAPE, 'general.architecture': ESCAPE };
  writeFiles({ 'odd.gguf': gguf(tinyModel('llama', { metadata })) });
  const { stdout, stderr } = await fourlane('inspect odd.gguf');
  expect(stdout).toContain(SHOWN);
  expect(stdout).toContain('__proto__');
  expect(stdout + stderr).not.toMatch(/(?!\n)\p{Cc}/u);
});
