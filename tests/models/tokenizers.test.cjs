// Real vocabularies, beside llama-tokenize.

const { readFileSync, writeFileSync } = require('node:fs');
const { join } = require('node:path');

const fc = require('fast-check');
const { loadLanguageModel } = require('fourlane/text');

require('../support/fourlane.cjs');
const { scratchFolder } = require('../support/folders.cjs');
const { runScript } = require('../support/script.cjs');
const { fileWithVocabulary, PASSAGE, TEXTS } = require('../support/vocabularies.cjs');
const { FILES } = require('./files.cjs');
const { pathOf } = require('./inputs.cjs');

const folder = scratchFolder();

function saved(name, content) {
  writeFileSync(join(folder, name), content);
  return join(folder, name);
}
const readJson = (key) => JSON.parse(readFileSync(pathOf(FILES[key]), 'utf8'));

function gpt2(pre) {
  const { vocab, merges } = readJson('gpt2Tokenizer').model;
  const tokens = Object.keys(vocab).sort((a, b) => vocab[a] - vocab[b]);
  const vocabulary = {
    tokens,
    types: tokens.map((token) => (token === '<|endoftext|>' ? 3 : 1)),
    merges: merges.map((pair) => [pair].flat().join(' ')),
  };
  return saved('gpt2.gguf', fileWithVocabulary(vocabulary, { 'tokenizer.ggml.pre': pre }));
}

const SOURCES = ['docs/tensors.md', 'cpp/kernels/math.h', 'js/src/text/pre-tokenizers.ts'];
const plainTexts = [
  ...SOURCES.map((path) => readFileSync(join(__dirname, '../..', path), 'utf8')),
  // Every kind of character beside every other.
  fc.sample(fc.constantFrom(...PASSAGE.match(/[^]{1,3}/gu)), { seed: 1, numRuns: 8000 }).join(''),
  PASSAGE,
];

test.each([
  ['SmolLM2', () => pathOf(FILES.smolLmQ4)],
  ['GPT-2', () => gpt2('gpt-2')],
  ["GPT-2, cut as Llama 3's", () => gpt2('llama-bpe')],
  ["GPT-2, cut as Qwen's", () => gpt2('qwen2')],
  ['Mistral', () => saved('mistral.gguf', fileWithVocabulary(readJson('mistralVocabulary')))],
])("the vocabulary of %s gives llama-tokenize's ids", async (_, locate) => {
  const path = locate();
  const texts = [plainTexts.join('\n'), TEXTS.join('')];
  const expected = runScript(`
    const { llamaTokenize } = await import('./tests/models/llama-tokenize.mjs');
    const { readFileSync } = await import('node:fs');
    const texts = JSON.parse(readFileSync(${JSON.stringify(saved('texts', JSON.stringify(texts)))}));
    return llamaTokenize(${JSON.stringify(path)}, texts);`);
  const llm = await loadLanguageModel(path, { contextLength: 16 });
  expect(await Promise.all(texts.map((text) => llm.tokenize(text)))).toEqual(expected);
  expect(await llm.detokenize(await llm.tokenize(PASSAGE))).toBe(PASSAGE);
  llm.dispose();
});
