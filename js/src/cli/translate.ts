import { loadTranslator } from 'fourlane/text';

import type { Command } from './command.js';
import { load, MODEL_OPTIONS } from './loading.js';
import { checkFolderOf, save } from './output.js';
import { jsonOf, print } from './terminal.js';
import { INPUT_OPTION, linesOf } from './text-input.js';

export const translate: Command = {
  summary: 'Translate text, line by line',
  operands: 'FOLDER [TEXT...]',
  operandCount: [1, Infinity],
  details: `Without a TEXT or --input, it reads standard input.
A FOLDER is a path, a URL or hf:owner/repository, with a model such as OPUS-MT or T5.`,
  options: {
    ...INPUT_OPTION,
    output: { short: 'o', value: 'FILE', help: 'Write the translation to a file' },
    prefix: {
      value: 'TEXT',
      help: 'Goes before each sentence, as in "translate English to German: "',
    },
    beams: { value: 'N', help: "How many translations to follow at once (default: the model's)" },
    'length-penalty': { value: 'X', help: 'Higher values favour longer translations' },
    'max-tokens': { value: 'N', help: 'The most tokens for one sentence' },
    quantized: { help: 'Use the 8-bit files' },
    ...MODEL_OPTIONS,
  },

  async run(args) {
    const settings = {
      prefix: args.text('prefix'),
      beams: args.whole('beams'),
      lengthPenalty: args.number('length-penalty'),
      maxTokens: args.whole('max-tokens'),
    };
    const [lines, path] = [linesOf(args), args.text('output')];
    await checkFolderOf(path);
    const translator = await load(args, (folder, options) =>
      loadTranslator(folder, { ...options, quantized: args.has('quantized') }),
    );
    let written = '';
    for await (const text of lines) {
      const translation = await translator.translate(text, settings);
      const line = args.has('json') ? jsonOf({ text, translation }) : translation;
      if (path === undefined) print(line);
      else written += `${line}\n`;
    }
    if (path !== undefined) await save(path, written);
  },
};
