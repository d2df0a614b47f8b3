// Chats with a language model in a terminal.

import { createInterface } from 'node:readline';

import { loadLanguageModel } from 'fourlane/text';

import { fail, printable, showLoading } from '../common/terminal.mjs';
import { Conversation } from './conversation.mjs';

const USAGE = 'usage: node examples/chat/main.mjs [model.gguf | hf:owner/repository/model.gguf]';
const MODEL = 'hf:HuggingFaceTB/SmolLM2-360M-Instruct-GGUF/smollm2-360m-instruct-q8_0.gguf';

/** @param {string[]} args */
async function main(args) {
  const [source = MODEL] = args;
  if (source === '--help' || source === '-h') {
    console.log(USAGE);
    return;
  }
  if (args.length > 1) throw new Error(USAGE);
  // In a worker, the model leaves this thread free for the keyboard.
  /** @type {import('fourlane/text').LanguageModel} */
  const llm = await showLoading((options) =>
    loadLanguageModel(source, { ...options, worker: true }),
  );
  const conversation = new Conversation();

  const { stdin: input, stdout, stderr } = process;
  const lines = createInterface({ input, output: input.isTTY ? stderr : undefined });
  /** @type {AbortController | undefined} */
  let replying;
  lines.on('SIGINT', () => {
    if (replying) replying.abort();
    else lines.close();
  });
  let isOpen = true;
  lines.on('close', () => (isOpen = false));
  const prompt = () => {
    if (isOpen) lines.prompt();
  };
  if (input.isTTY) console.error('Type a message. Ctrl-C stops a reply, or ends the chat.');

  prompt();
  for await (const line of lines) {
    // This also drops a piped file's byte order mark.
    const message = line.trim();
    if (message !== '') {
      /** @type {string[]} */
      const notices = [];
      replying = new AbortController();
      await conversation
        .reply(llm, message, {
          onText: (text) => stdout.write(printable(text)),
          onNotice: (notice) => notices.push(notice),
          signal: replying.signal,
        })
        .then((speed) => {
          stdout.write('\n');
          console.error(`[${[...notices, speed].join(' ')}]`);
        }, fail);
      replying = undefined;
    }
    prompt();
  }
  llm.dispose();
}

main(process.argv.slice(2)).catch(fail);
