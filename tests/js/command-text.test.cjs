const { once } = require('node:events');
const { readFileSync } = require('node:fs');
const { join } = require('node:path');

const { loadLanguageModel } = require('fourlane/text');

const {
  asTerminal,
  fourlane,
  jsonOf,
  launch,
  outcomeOf,
  outputOf,
  pathOf,
  writeFiles,
} = require('../support/command.cjs');
const { start } = require('../support/downloads.cjs');
const fl = require('../support/fourlane.cjs');
const { gguf, ggufPieces, ggufShards, shardName } = require('../support/gguf.cjs');
const { tinyModel } = require('../support/tiny-models.cjs');

const TINY = tinyModel('llama', { contextLength: 128 });
const BYTES = gguf(TINY);
/** It translates the names of digits into German. */
const MARIAN = join(__dirname, '../fixtures/marian/merged');
const GREEDY = '--temperature 0 --max-tokens 6';
const user = (content) => ({ role: 'user', content });

let model;
beforeAll(async () => {
  model = await loadLanguageModel(BYTES);
  writeFiles({
    'tiny.gguf': BYTES,
    'sha256-abc': BYTES,
    'cut.gguf': BYTES.subarray(0, -100),
    'odd.gguf': gguf({ ...TINY, metadata: { ...TINY.metadata, 'general.architecture': 'odd' } }),
  });
});

/** What the library itself replies. */
async function replyTo(...messages) {
  let reply = '';
  for await (const { text } of model.chat(messages, { temperature: 0, maxTokens: 6 }))
    reply += text;
  return reply;
}

describe('inspect', () => {
  test('knows a GGUF file under any name', async () => {
    expect(await jsonOf('inspect sha256-abc')).toMatchObject({
      format: 'gguf',
      metadata: {
        'general.name': 'Tiny',
        'tokenizer.ggml.tokens': { length: model.info.vocabularySize },
      },
      runs: true,
    });
  });

  test.each([
    ['odd.gguf', /"Tiny".*will not run: .*odd/s],
    ['cut.gguf', /will not run: .*cut off/],
  ])('says why %s will not run', async (name, message) => {
    const stdout = expect.stringMatching(message);
    expect(await fourlane(`inspect ${name}`)).toEqual({ code: 3, stdout, stderr: '' });
  });

  test('needs only the header of a download', async () => {
    const server = await start(BYTES, { breaks: [ggufPieces(TINY)[0].length], stall: true });
    expect((await jsonOf(`inspect ${server.url}/m.gguf`)).runs).toBe(true);
    expect(await fl.listCache()).toMatchObject([{ complete: false }]);
  });
});

test('bench gives both rates of a language model', async () => {
  const result = await jsonOf('bench tiny.gguf --prompt-tokens 8 --tokens 4 --runs 2');
  expect(result).toMatchObject({ promptTokens: 8, tokens: 4, runs: 2 });
  expect(Math.min(...Object.values(result.tokensPerSecond))).toBeGreaterThan(0);
});

describe('chat', () => {
  test('answers a message in its arguments', async () => {
    const text = await replyTo({ role: 'system', content: 'Be' }, user('Hello there'));
    expect(await jsonOf(`chat tiny.gguf Hello there --system Be ${GREEDY}`)).toMatchObject({
      text,
      tokens: 6,
      stopReason: 'length',
    });
  });

  test('takes all its input as one message, from Windows too', async () => {
    const expected = await jsonOf(`chat tiny.gguf ${GREEDY}`, '\ufeffé\r\n你好\r\n');
    expect(expected.text).toBe(await replyTo(user('é\n你好')));
    expect(expected.promptTokens).toBe((await model.tokenizeChat([user('é\n你好')])).length);
  });

  test('loads shards by name, and again offline', async () => {
    const shards = ggufShards(TINY, 2);
    const hub = await start((url) => shards[url.endsWith(shardName('m', 0, 2)) ? 0 : 1]);
    process.env.HF_ENDPOINT = hub.url;
    for (hub.isDown of [false, true]) {
      const { text } = await jsonOf(`chat hf:o/r/${shardName('m', 0, 2)} Hello ${GREEDY}`);
      expect(text).toBe(await replyTo(user('Hello')));
    }
    expect(await fl.listCache()).toMatchObject([{ complete: true }, { complete: true }]);
  });

  test('holds a conversation on a terminal, and forgets what does not fit', async () => {
    const [long, tooLong] = ['x'.repeat(70), 'x'.repeat(200)];
    const input = ['a', '', tooLong, 'b', '/reset', 'c', long, ''].join('\n');
    const { code, stdout, stderr } = await fourlane(
      `chat tiny.gguf --json ${GREEDY}`,
      input,
      asTerminal('stdin'),
    );
    const first = { role: 'assistant', content: await replyTo(user('a')) };
    const prompts = [[user('a')], [user('a'), first, user('b')], [user('c')], [user(long)]];
    const lengths = await Promise.all(
      prompts.map(async (p) => (await model.tokenizeChat(p)).length),
    );
    expect(
      stdout
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line).promptTokens),
    ).toEqual(lengths);
    expect([code, stderr]).toEqual([
      0,
      expect.stringMatching(/prompt has \d+ tokens.*no longer fit/s),
    ]);
  });

  test('ends at Ctrl-C at the prompt', async () => {
    const child = launch('chat tiny.gguf', asTerminal('stdin', 'stderr'));
    await once(child.stderr, 'readable');
    child.stdin.write('\x03');
    expect((await outcomeOf(child)).code).toBe('SIGINT');
  });
});

describe('translate', () => {
  const translate = (...args) => ['translate', MARIAN, '--prefix', '>>deu<<', ...args];

  test('gives a line for each line', async () => {
    const input = '\ufeffTwo.\r\n\r\nNine one seven.';
    expect(await outputOf(translate(), input)).toBe('zwei.\n\nneun eins sieben.\n');
    expect(JSON.parse(await outputOf(translate('Two.', '--json', '--quantized')))).toEqual({
      text: 'Two.',
      translation: 'zwei.',
    });
  });

  test('reads any line ends, and any script also where a chunk cuts a character', async () => {
    // Without a letter, a line is its own translation. The file is read 64 KiB at a time.
    const long = '🙂'.repeat(20_000);
    writeFiles({ 'мой 文.txt': `\ufeff${long}\rЛоза 猫\n \r\nTwo.\r\n` });
    const lines = (await outputOf(translate('--json', '-i', 'мой 文.txt'))).trim().split('\n');
    expect(lines.map((line) => JSON.parse(line).text)).toEqual([long, 'Лоза 猫', ' ', 'Two.']);
  });

  test('writes its file whole or not at all', async () => {
    writeFiles({ 'in.txt': 'Two.\n', 'latin1.txt': Buffer.from('Nine.\ncaf\xe9', 'latin1') });
    await outputOf(translate('-i', 'in.txt', '-o', 'out.txt'));
    const { code, stderr } = await fourlane(translate('-i', 'latin1.txt', '-o', 'out.txt'));
    expect([code, stderr]).toEqual([
      1,
      'fourlane: latin1.txt is not UTF-8 text; save it as UTF-8\n',
    ]);
    expect(readFileSync(pathOf('out.txt'), 'utf8')).toBe('zwei.\n');
  });
});
