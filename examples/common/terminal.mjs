import { isUtf8 } from 'node:buffer';
import { readFile } from 'node:fs/promises';

import { describeProgress } from './loading.mjs';

/** @import { Progress } from 'fourlane' */

/**
 * Reads UTF-8, without its byte order mark and with plain line breaks.
 * @param {string} path
 */
export async function readText(path) {
  const bytes = await readFile(path);
  // UTF-16 without a byte order mark can pass for UTF-8, but for its zeros.
  if (!isUtf8(bytes) || bytes.includes(0))
    throw new Error(`${path} is not UTF-8 text; save it as UTF-8`);
  return new TextDecoder().decode(bytes).replace(/\r\n?/g, '\n');
}

/**
 * Keeps text from sending control codes to the terminal.
 * @param {string} text
 */
export function printable(text) {
  return text.replace(/[^\P{Cc}\n\t]/gu, ' ');
}

/**
 * Runs a download. On a terminal, a line shows its progress until it ends.
 * @template T
 * @param {(options: { onProgress: (progress: Progress) => void }) => Promise<T>} load
 */
export async function showLoading(load) {
  let shown = '';
  /** @param {string} line */
  function show(line) {
    if (process.stderr.isTTY && line !== shown) process.stderr.write(`\r\x1b[K${line}`);
    shown = line;
  }
  try {
    return await load({
      onProgress(progress) {
        show(`Loading the model: ${describeProgress(progress)}`);
      },
    });
  } finally {
    show('');
  }
}

/**
 * Ends a program that failed with its message, not a stack trace.
 * @param {unknown} error
 */
export function fail(error) {
  console.error(printable(error instanceof Error ? error.message : String(error)));
  process.exitCode = 1;
}
