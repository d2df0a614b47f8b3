const { loadLanguageModel } = require('fourlane/text');

const { ids, logits: recorded, stride } = require('../fixtures/decoders/expected.json');
const {
  CONTEXT_LENGTH,
  FLOAT_MODELS,
  QUANTIZED_MODELS,
} = require('../fixtures/decoders/models.cjs');
const fl = require('../support/fourlane.cjs');
const { gguf } = require('../support/gguf.cjs');
const { tinyModel } = require('../support/tiny-models.cjs');
const { relativeError } = require('../support/values.cjs');

const MODELS = { ...FLOAT_MODELS, ...QUANTIZED_MODELS };

async function withModel(name, cacheDtype, body) {
  const [architecture, options, contextLength = CONTEXT_LENGTH] = MODELS[name];
  const file = gguf(tinyModel(architecture, options));
  const llm = await loadLanguageModel(file, { contextLength, cacheDtype });
  try {
    return await body(llm);
  } finally {
    llm.dispose();
  }
}

const inOneBatch = async (llm) => (await llm.logits(ids)).data();

/** The logits that generation sees after the prompt, and after each of the tokens forced on it. */
async function generated(llm, prompt, forced) {
  const { vocabularySize } = llm.info;
  const rows = new Float32Array((forced.length + 1) * vocabularySize);
  function editLogits(logits, { length }) {
    rows.set(logits, length * vocabularySize);
    logits.fill(-Infinity)[forced[length] ?? 0] = 0;
  }
  const options = { maxTokens: forced.length + 1, temperature: 0, ignoreEos: true, editLogits };
  for await (const token of llm.generate(prompt, options)) void token;
  return rows;
}

const tokenByToken = (llm) => generated(llm, ids.slice(0, 1), ids.slice(1));

const expectRecorded = (name, cacheDtype, tolerance) =>
  withModel(name, cacheDtype, async (llm) => {
    for (const run of [inOneBatch, tokenByToken]) {
      llm.reset();
      const sample = (await run(llm)).filter((_, i) => i % stride === 0);
      expect(relativeError(sample, recorded[name])).toBeLessThan(tolerance);
    }
  });

describe('logits agree with the oracle, in one batch and token by token', () => {
  // The oracle's cache is float32, but llama.cpp looks GELU up in a table of float16.
  const FLOAT16_TOLERANCE = 2e-3;
  test.each(Object.keys(FLOAT_MODELS))('%s', async (name) => {
    await expectRecorded(name, 'float32', /gemma|phi2/.test(name) ? FLOAT16_TOLERANCE : 2e-5);
    await expectRecorded(name, 'float16', FLOAT16_TOLERANCE);
  });

  // Rounding activations to 8 bits puts about 0.5% into each product, and five or more lie in a row.
  test.each(Object.keys(QUANTIZED_MODELS))('%s', (name) => expectRecorded(name, 'float16', 0.03));
});

const VARIED = ['llama', 'qwen3', 'gemma2', 'gemma3', 'phi2', 'phi3 with a window', 'llama in f16'];

// Sums differ in their last bit with the size of the batch, which a float16 cache could magnify.
describe.each(VARIED)('%s', (name) => {
  test('token by token gives the logits of one batch', () =>
    withModel(name, 'float32', async (llm) => {
      const stepwise = await tokenByToken(llm);
      llm.reset();
      expect(relativeError(stepwise, await inOneBatch(llm))).toBeLessThan(1e-5);
    }));

  test('a cached prefix gives the logits of a fresh run', () =>
    withModel(name, 'float32', async (llm) => {
      const prompts = [
        ids.slice(0, 50),
        ids, // It goes on,
        ids, // repeats,
        ids.with(-1, 7), // differs at the end,
        ids.slice(0, 70), // goes back by more than a window,
        ids.with(30, 7), // differs in the middle,
        ids.slice(1), // and shares nothing.
      ];
      const reused = [];
      for (const prompt of prompts) reused.push(await generated(llm, prompt, [1, 2]));
      for (const [index, prompt] of prompts.entries()) {
        llm.reset();
        expect(relativeError(reused[index], await generated(llm, prompt, [1, 2]))).toBeLessThan(
          1e-5,
        );
      }
    }));
});

test('one thread and two give the same bits', async () => {
  const results = [];
  for (const threads of [1, 2]) {
    await fl.shutdown();
    expect((await fl.init({ threads })).threads).toBe(threads);
    const all = [];
    for (const name of [...VARIED, ...Object.keys(QUANTIZED_MODELS)]) {
      await withModel(name, 'float16', async (llm) => {
        all.push(await inOneBatch(llm), await generated(llm, ids, [1, 2, 3]));
      });
    }
    results.push(Buffer.concat(all.map(({ buffer }) => Buffer.from(buffer))));
  }
  expect(results[0].equals(results[1])).toBe(true);
});
