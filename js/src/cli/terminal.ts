// All that the command prints. Names and text come from files, so control codes are escaped.

import type { Progress } from 'fourlane';

import { formatTable } from '../table.js';
import type { Arguments } from './command.js';

const REDRAW_MS = 100;
const BAR_WIDTH = 20;

function escaped(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}

/** For a name, which must keep to its line. */
export function printable(name: string): string {
  return name.replace(/\p{Cc}/gu, escaped);
}

function printableLines(text: string): string {
  return text.replace(/\r(?=\n)/g, '').replace(/(?![\n\t])\p{Cc}/gu, escaped);
}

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

/** The first `numeric` columns are aligned to the right. */
export function table(rows: string[][], numeric = 0): string {
  return formatTable(
    rows.map((cells) => cells.map(printable)),
    numeric,
  );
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
