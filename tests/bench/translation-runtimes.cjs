// Each runtime gives a function that loads T5-small, and gives a job of greedy translation.

const { sentences } = require('../models/declaration.json');

const PREFIX = 'translate English to German: ';

const TEXTS = { 'one sentence': sentences.slice(1, 2), 'a paragraph': sentences.slice(4, 10) };

const TRANSLATION_RUNTIMES = {
  fourlane:
    ({ loadTranslator }) =>
    async (folder, quantized, text) => {
      const translator = await loadTranslator(folder, { quantized, worker: false, cache: false });
      return {
        run: () => translator.translate(TEXTS[text].join(' '), { prefix: PREFIX }),
        release: () => translator.dispose(),
      };
    },

  transformers:
    ({ env, pipeline }) =>
    async (folder, quantized, text) => {
      const [, localModelPath, name] = /(.*)[\\/](.*)/.exec(folder);
      Object.assign(env, {
        allowRemoteModels: false,
        allowLocalModels: true,
        useBrowserCache: false,
        useWasmCache: false,
        localModelPath,
      });
      const options = { dtype: quantized ? 'q8' : 'fp32', device: 'auto' };
      const translate = await pipeline('text2text-generation', name, options);
      return {
        // A sentence at a time: in a batch, one that has ended goes on writing until all end at once.
        async run() {
          const translations = [];
          for (const sentence of TEXTS[text]) {
            const [result] = await translate(PREFIX + sentence, { max_new_tokens: 256 });
            translations.push(result.generated_text);
          }
          return translations.join(' ');
        },
        release: () => translate.dispose(),
      };
    },
};

module.exports = { TEXTS, TRANSLATION_RUNTIMES };
