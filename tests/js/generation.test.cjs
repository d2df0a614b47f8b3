const { setTimeout: sleep } = require('node:timers/promises');

const { loadLanguageModel } = require('fourlane/text');

const { fourlaneError } = require('../support/expectations.cjs');
const fl = require('../support/fourlane.cjs');
const { collect, idsOf, saying, textOf } = require('../support/generation.cjs');
const { gguf } = require('../support/gguf.cjs');
const { runScript } = require('../support/script.cjs');
const { tinyModel, TOKENS } = require('../support/tiny-models.cjs');

const FILE = gguf(tinyModel());
const CONTEXT = 400;
const EOS = TOKENS.indexOf('<|im_end|>');
const GREEDY = { temperature: 0, ignoreEos: true };
const bytesOf = (text) => [...Buffer.from(text)];

describe.each([false, true])('with worker: %s', (worker) => {
  const load = () => loadLanguageModel(FILE, { worker, contextLength: CONTEXT });
  const generate = (prompt, options) => collect(llm.generate(prompt, options));
  let llm;
  beforeAll(async () => (llm = await load()));
  afterAll(() => llm.dispose());
  beforeEach(() => llm.reset());

  test('it describes the model', () => {
    expect(llm.info).toEqual({
      architecture: 'llama',
      name: 'Tiny',
      contextLength: CONTEXT,
      vocabularySize: TOKENS.length,
      hasChatTemplate: true,
    });
  });

  test('tokens and their log-probabilities agree with the logits of the whole text', async () => {
    const prompt = await llm.tokenize('Hello there');
    const tokens = await generate('Hello there', {
      ...GREEDY,
      maxTokens: 300,
      logProbabilities: true,
    });
    llm.reset();
    const logits = await llm.logits(Int32Array.from([...prompt, ...idsOf(tokens)]));
    expect(logits).toBeInstanceOf(fl.Tensor);
    expect(logits.shape).toEqual([prompt.length + 300, TOKENS.length]);
    const rows = logits
      .logSoftmax(1)
      .toArray()
      .slice(prompt.length - 1);
    for (const [index, { id, logProbability }] of tokens.entries()) {
      expect(logProbability).toBeCloseTo(rows[index][id], 2);
      expect(logProbability).toBeCloseTo(Math.max(...rows[index]), 2);
    }
    expect(textOf(tokens)).toBe(await llm.detokenize(idsOf(tokens)));
    expect(tokens.map(({ stopReason }) => stopReason)).toEqual([...Array(299), 'length']);
  });

  test('a character comes whole, and a broken one at the end is not lost', async () => {
    const tokens = await generate('a', saying([...bytesOf('é🙂'), 0xe2]));
    expect(tokens.map(({ text }) => text)).toEqual(['', 'é', '', '', '', '🙂', '\ufffd']);
  });

  test('the end of the text stops it, unless that is ignored', async () => {
    const script = saying([97, EOS, 98]);
    expect(await generate('a', script)).toMatchObject([
      { text: 'a' },
      { id: EOS, text: '', stopReason: 'eos' },
    ]);
    expect(textOf(await generate('a', { ...script, ignoreEos: true }))).toBe('ab');
  });

  test.each([
    ['abXYc', 'XY', 'a|b||', 'stop'],
    ['aXbXXYc', 'XY', 'a||Xb||X|', 'stop'],
    ['abX', 'XY', 'a|b|X', 'length'],
    ['abc', ['bc', 'abc'], '||', 'stop'],
    ['aé!', 'é', 'a||', 'stop'],
  ])('%s with the stop string %j streams as %s', async (text, stop, expected, stopReason) => {
    const tokens = await generate('a', { ...saying(bytesOf(text)), stop });
    expect(tokens.map((token) => token.text).join('|')).toBe(expected);
    expect(tokens.at(-1).stopReason).toBe(stopReason);
  });

  test('a stop string may lie within a token', async () => {
    const tokens = await generate('a', { ...saying([TOKENS.indexOf('Hello'), 0]), stop: 'll' });
    expect(tokens).toMatchObject([{ text: 'He', stopReason: 'stop' }]);
  });

  test('a full context is a stop reason, and a prompt that leaves no room is an error', async () => {
    const tokens = await generate(Array(CONTEXT - 3).fill(1), GREEDY);
    expect(tokens.map(({ stopReason }) => stopReason)).toEqual([undefined, undefined, 'context']);
    await expect(generate(Array(CONTEXT).fill(1))).rejects.toEqual(
      fourlaneError('invalid_argument', /400 tokens, and a context of 400 takes at most 399/),
    );
    expect((await llm.logits(Array(CONTEXT).fill(1))).shape[0]).toBe(CONTEXT);
  });

  test('a chat computes only what is new, until it is reset', async () => {
    const messages = [{ role: 'user', content: 'Hello' }];
    const first = await collect(llm.chat(messages, saying([...bytesOf('Yes'), EOS])));
    const { promptTokens } = first.at(-1);
    expect(first.at(-1).cachedTokens).toBe(0);
    messages.push({ role: 'assistant', content: textOf(first) }, { role: 'user', content: 'Why?' });
    const options = { ...GREEDY, maxTokens: 8 };
    const second = await collect(llm.chat(messages, options));
    expect(second.at(-1).cachedTokens).toBe(promptTokens + 3);
    llm.reset();
    const again = await collect(llm.chat(messages, options));
    expect(again.at(-1).cachedTokens).toBe(0);
    expect(idsOf(again)).toEqual(idsOf(second));
  });

  test('arguments are taken when the call is made', async () => {
    const messages = [{ role: 'user', content: 'Hello' }];
    const { length } = await llm.tokenizeChat(messages);
    const reply = llm.chat(messages, { maxTokens: 1 });
    messages.push({ role: 'assistant', content: '' });
    expect((await collect(reply))[0].promptTokens).toBe(length);
  });

  test('the hook may be async, sees the logits and the tokens so far, and may use the model', async () => {
    const seen = [];
    const tokens = await generate([1, 2], {
      ...GREEDY,
      maxTokens: 3,
      async editLogits(logits, ids) {
        seen.push(ids);
        const expected = (await llm.logits([1, 2, ...ids])).toArray().at(-1);
        expect([...logits]).toEqual(expected.map((value) => expect.closeTo(value, 2)));
        await llm.logits([9, 9]);
        logits[50 + ids.length] = 100;
      },
    });
    expect(idsOf(tokens)).toEqual([50, 51, 52]);
    expect(seen).toEqual([[], [50], [50, 51]]);
  });

  test("a hook's error reaches the reader as it is", async () => {
    const error = new Error('mine');
    await expect(generate('a', { editLogits: () => Promise.reject(error) })).rejects.toBe(error);
    expect(await generate('a', { maxTokens: 1 })).toHaveLength(1);
  });

  test('generations that overlap give what they give alone', async () => {
    const jobs = [{}, { editLogits: () => sleep(0) }, {}].map(
      (options, seed) => async () =>
        idsOf(await generate([seed], { ...options, seed, ignoreEos: true, maxTokens: 100 })),
    );
    const alone = [];
    for (const job of jobs) alone.push(await job());
    expect(await Promise.all(jobs.map((job) => job()))).toEqual(alone);
  });

  test.each([{}, { editLogits() {} }])(
    'an iterator that is left unread lets others go on, and can go on itself',
    async (options) => {
      const settings = { ...GREEDY, ...options, maxTokens: 200 };
      const expected = idsOf(await generate('a', settings));
      const left = llm.generate('a', settings);
      const { value: first } = await left.next();
      expect(await generate('bbb', { ...GREEDY, maxTokens: 5 })).toHaveLength(5);
      expect(idsOf([first, ...(await collect(left))])).toEqual(expected);
    },
  );

  test('leaving the loop ends the generation', async () => {
    const tokens = llm.generate('a', GREEDY);
    await tokens.next();
    await tokens.return();
    expect(await tokens.next()).toEqual({ done: true });
    expect(await generate('a', { maxTokens: 1 })).toHaveLength(1);
  });

  test('a signal stops it before, between tokens and in the hook, and the model stays usable', async () => {
    const reason = new Error('enough');
    await expect(generate('a', { signal: AbortSignal.abort(reason) })).rejects.toBe(reason);
    await expect(llm.logits([1], { signal: AbortSignal.abort(reason) })).rejects.toBe(reason);

    const between = new AbortController();
    const tokens = llm.generate('a', { ...GREEDY, signal: between.signal });
    await tokens.next();
    await sleep(20);
    between.abort(reason);
    await expect(tokens.next()).rejects.toBe(reason);

    const within = new AbortController();
    const editLogits = () => new Promise(() => within.abort(reason));
    await expect(generate('a', { editLogits, signal: within.signal })).rejects.toBe(reason);
    expect(await generate('a', { maxTokens: 1 })).toHaveLength(1);
  });

  test('a signal stops a long prompt midway', async () => {
    const sizes = { width: 256, hidden: 1024, layers: 4, contextLength: 4096, type: 'q8_0' };
    const slow = await loadLanguageModel(gguf(tinyModel('llama', sizes)), { worker });
    const prompt = Array(2000).fill(1);
    const signal = AbortSignal.timeout(10);
    const failure = await collect(slow.generate(prompt, { signal })).catch((error) => error);
    expect(failure.name).toBe('TimeoutError');
    // Had it gone on, this prompt would be cached.
    const [token] = await collect(slow.generate(prompt.slice(0, 1500), { maxTokens: 1 }));
    expect(token.cachedTokens).toBeLessThan(1499);
    slow.dispose();
  });

  test('disposal rejects running, waiting and later calls', async () => {
    const other = await load();
    const running = other.generate('a', GREEDY);
    await running.next();
    const waiting = collect(other.generate('b', GREEDY));
    other.dispose();
    other.dispose();
    const calls = [waiting, running.next(), other.tokenize('a'), collect(other.generate('a'))];
    const disposed = fourlaneError('disposed', /disposed of/);
    await Promise.all(calls.map((call) => expect(call).rejects.toEqual(disposed)));
    expect(await generate('a', { maxTokens: 1 })).toHaveLength(1);
  });

  test.each([
    [[], {}, /the prompt is empty/],
    [[TOKENS.length], {}, /ids must be from 0 to 269, not 270/],
    [[0.5], {}, /not 0.5/],
    [7, {}, /array of token ids, not Number/],
    ['a', { temperature: -1 }, /temperature must be 0 or more, not -1/],
    ['a', { topP: '1' }, /topP must be from 0 to 1, not String/],
    ['a', { topK: 1.5 }, /topK/],
    ['a', { maxTokens: 0 }, /maxTokens/],
    ['a', { seed: NaN }, /seed/],
    ['a', { stop: [''] }, /none may be empty/],
    ['a', { editLogits: {} }, /must be a function/],
    ['a', { signal: {} }, /AbortSignal/],
  ])('the prompt %j with %j is refused', async (prompt, options, message) => {
    const failure = await generate(prompt, options).catch((error) => error);
    expect(failure).toBeInstanceOf(fl.FourlaneError);
    expect(failure).toEqual(fourlaneError('invalid_argument', message));
  });

  test.each(['Hi', [], [{ role: 'user' }], [null]].map((x) => [x]))(
    'the messages %j are refused',
    async (messages) => {
      await expect(collect(llm.chat(messages))).rejects.toEqual(
        fourlaneError('invalid_argument', /messages must be an array/),
      );
    },
  );
});

const PRELUDE = `
  const { loadLanguageModel } = await import('fourlane/text');
  const { gguf } = await import('./tests/support/gguf.cjs');
  const { tinyModel } = await import('./tests/support/tiny-models.cjs');
  const load = (options) => loadLanguageModel(gguf(tinyModel()), options);`;

test('a program ends although it left a generation unread, and a worker needs no engine here', () => {
  const body = `${PRELUDE}
    const tokens = (await load({ worker: true })).generate('a', { ignoreEos: true });
    await tokens.next();
    return fl.memory().heapBytes;`;
  expect(runScript(body)).toBe(0);
});

test('shutdown ends a generation', () => {
  const body = `${PRELUDE}
    try {
      for await (const _ of (await load()).generate('a', { ignoreEos: true })) fl.shutdown();
    } catch (error) {
      return error.code;
    }`;
  expect(runScript(body)).toBe('disposed');
});
