// Text from a file or from standard input.

import { createReadStream } from 'node:fs';
import { createInterface } from 'node:readline';
import { Readable } from 'node:stream';

import { type Arguments, type Option, UsageError } from './command.js';

export const INPUT_OPTION: Record<string, Option> = {
  input: { short: 'i', value: 'FILE', help: 'Read the text from a UTF-8 file' },
};

async function* decoded(path: string): AsyncIterable<string> {
  const decoder = new TextDecoder('utf-8', { fatal: true });
  const decode = (chunk?: Uint8Array): string => {
    try {
      const text = decoder.decode(chunk, { stream: chunk !== undefined });
      if (!text.includes('\0')) return text;
    } catch {
      // Reported below.
    }
    throw new Error(`${path === '-' ? 'the input' : path} is not UTF-8 text; save it as UTF-8`);
  };
  for await (const chunk of path === '-' ? process.stdin : createReadStream(path))
    yield decode(chunk as Uint8Array);
  yield decode();
}

/** Checks the arguments now. The lines are those of the operands after the model, of --input, or else of standard input. */
export function linesOf(args: Arguments): AsyncIterable<string> {
  const [words, path] = [args.operands.slice(1), args.text('input')];
  if (words.length > 0 && path !== undefined)
    throw new UsageError('give a text or --input, not both');
  // An interface drops the lines that come before its reader does.
  async function* lines(): AsyncIterable<string> {
    const input = Readable.from(words.length > 0 ? [words.join(' ')] : decoded(path ?? '-'));
    yield* createInterface({ input, crlfDelay: Infinity });
  }
  return lines();
}
