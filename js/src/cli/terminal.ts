// All that the command prints. Names and text come from files, so control codes are escaped.

import type { Progress } from 'fourlane';

import { printableLines } from '../printable.js';
import type { Arguments } from './command.js';

export { printable } from '../printable.js';
export { formatTable as table } from '../table.js';

const REDRAW_MS = 100;
const BAR_WIDTH = 20;

export function write(text: string): void {
  process.stdout.write(printableLines(text));
}

export function print(text: string): void {
  write(`${text}\n`);
}

export function warn(text: string): void {
  process.stderr.write(printableLines(`fourlane: ${text}\n`));
}

/** JSON has no NaN, and its readers round large integers, so those become strings. */
export function jsonOf(value: unknown): string {
  return JSON.stringify(value, (_, item: unknown) => {
    if (typeof item === 'bigint')
      return Number.isSafeInteger(Number(item)) ? Number(item) : String(item);
    return typeof item === 'number' && !Number.isFinite(item) ? String(item) : item;
  });
}

/** Prints `value` as one line of JSON if that was asked for, and otherwise the text. */
export function report(args: Arguments, value: unknown, text: () => string): void {
  print(args.has('json') ? jsonOf(value) : text());
}

export function megabytes(bytes: number): string {
  return `${(bytes / 1e6).toFixed(1)} MB`;
}

/** Shows the progress of `load` on a terminal, and clears it afterwards. */
export async function withProgress<T>(
  load: (onProgress: ((progress: Progress) => void) | undefined) => Promise<T>,
): Promise<T> {
  const { stderr } = process;
  if (!stderr.isTTY || process.env.TERM === 'dumb') return load(undefined);
  const draw = (line: string): void => void stderr.write(`\r\x1b[K${line}`);
  let due = 0;
  try {
    return await load(({ loaded, total }) => {
      if (performance.now() < due) return;
      due = performance.now() + REDRAW_MS;
      const bar = '#'.repeat(total ? (BAR_WIDTH * loaded) / total : 0).padEnd(BAR_WIDTH, '-');
      const line = total
        ? `[${bar}] ${megabytes(loaded)} of ${megabytes(total)}`
        : megabytes(loaded);
      draw(`Loading ${line}`.slice(0, (stderr.columns || Infinity) - 1));
    });
  } finally {
    draw('');
  }
}
