const { readFileSync } = require('node:fs');

const { loadLanguageModel } = require('fourlane/text');

const fl = require('../support/fourlane.cjs');
const { relativeError } = require('../support/values.cjs');
const { FILES } = require('./files.cjs');
const { pathOf } = require('./inputs.cjs');
const { chunks, contextLength, models } = require('./perplexity.json');

async function withModel(key, body) {
  const llm = await loadLanguageModel(pathOf(FILES[key]), { contextLength });
  try {
    return await body(llm);
  } finally {
    llm.dispose();
  }
}

/** As llama-perplexity: in each chunk, the first half is context and the rest is scored. */
async function perplexity(llm) {
  const ids = await llm.tokenize(readFileSync(pathOf(FILES.prose), 'utf8'));
  const losses = [];
  for (let index = 0; index < chunks; index++) {
    const chunk = ids.slice(index * contextLength, (index + 1) * contextLength);
    const logits = await llm.logits(chunk);
    const [values, totals] = [logits.data(), fl.scope(() => logits.logSumExp(1).data())];
    for (let row = contextLength / 2; row < contextLength - 1; row++)
      losses.push(totals[row] - values[row * logits.shape[1] + chunk[row + 1]]);
    logits.dispose();
  }
  return Math.exp(losses.reduce((a, b) => a + b) / losses.length);
}

test.each(models)("$key has llama.cpp's perplexity, within 1%", async ({ key, exact, rounded }) => {
  const actual = await withModel(key, perplexity);
  console.info(
    `${FILES[key]}: ${actual.toFixed(2)}. llama.cpp: ${exact}, or ${rounded} in 8 bits.`,
  );
  // Its own kernels round activations as ours do, except for K-quants: there they are coarser.
  const expected = FILES[key].includes('_k') ? exact : rounded;
  expect(Math.abs(actual / expected - 1)).toBeLessThan(0.01);
});

test('wideLm gives the logits of the model that it pads', async () => {
  const logits = async (llm) => (await llm.logits(await llm.tokenize('Call me Ishmael.'))).data();
  const [wide, original] = [await withModel('wideLm', logits), await withModel('smolLm', logits)];
  // The float16 cache rounds values that differ in their last bits.
  expect(relativeError(wide, original)).toBeLessThan(2e-3);
});

test.each(['smolLmQ8', 'smolLmQ4'])('%s answers, ends its turn, and follows the talk', (key) =>
  withModel(key, async (llm) => {
    const messages = [];
    async function ask(content) {
      messages.push({ role: 'user', content });
      const tokens = [];
      for await (const token of llm.chat(messages, { temperature: 0, maxTokens: 200 }))
        tokens.push(token);
      expect(tokens.at(-1).stopReason).toBe('eos');
      messages.push({ role: 'assistant', content: tokens.map(({ text }) => text).join('') });
      return messages.at(-1).content;
    }
    expect(await ask('What is the capital of France?')).toMatch(/^The capital of France is Paris/);
    expect(await ask('And of Italy?')).toMatch(/Rome/);
  }),
);
