import { printable } from './printable.js';

/** The first `numeric` columns are aligned to the right. */
export function formatTable(rows: string[][], numeric = 0): string {
  const lines = rows.map((cells) => cells.map(printable));
  const widths = lines[0].map((_, at) =>
    lines.reduce((width, cells) => Math.max(width, cells[at].length), 0),
  );
  const pad = (cell: string, at: number): string =>
    at < numeric ? cell.padStart(widths[at]) : cell.padEnd(widths[at]);
  return lines.map((cells) => cells.map(pad).join('  ').trimEnd()).join('\n');
}
