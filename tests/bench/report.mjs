// Keeps the figures of a run, and writes them into the tables and the chart of docs/performance.md.
// A table follows a comment with its name. Cells that the run did not measure stay as they are.

import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';

import { format, resolveConfig } from 'prettier';

import { ROOT } from '../../js/scripts/shell.mjs';
import { chart } from './chart.mjs';
import { summarise } from './summary.mjs';

const PAGE = join(ROOT, 'docs/performance.md');
const CHARTED = 'Chromium, 1';
const PEERS = {
  models: 'ONNX models, over onnxruntime-web',
  generation: 'Generating text, over wllama',
  translation: 'Translating, over Transformers.js',
};

const cells = [];

export function record(table, row, column, text) {
  cells.push({ table, row, column, text });
}

/** Records a speed-up, under its host and its number of threads. */
export function recordGain(table, row, host, threads, gain) {
  record(table, row, `${host.label}, ${threads}`, gain.toFixed(gain < 10 ? 2 : 1));
}

const paragraphs = new Map();

/** Records the paragraph that follows a comment with its name. */
export const recordParagraph = (name, text) => paragraphs.set(name, text);

const withParagraph = (page, [name, text]) =>
  page.replace(new RegExp(`(?<=<!-- ${name} -->\\n\\n)(.+\\n)+`), () => `${text}\n`);

const patternOf = (table) => new RegExp(`(?<=<!-- ${table} -->\\n\\n)(\\|.*\\n)+`);

/** Gives the titles, and then the rows. */
function readTable(page, table) {
  const lines = patternOf(table).exec(page)[0].trim().split('\n');
  return lines.toSpliced(1, 1).map((line) =>
    line
      .split('|')
      .slice(1, -1)
      .map((cell) => cell.trim()),
  );
}

function withCell(page, { table, row, column, text }) {
  const [titles, ...rows] = readTable(page, table);
  if (!titles.includes(column)) titles.push(column);
  if (!rows.some(([name]) => name === row)) rows.push([row]);
  rows.find(([name]) => name === row)[titles.indexOf(column)] = text;
  const line = (list) => `|${titles.map((_, i) => list[i] ?? '').join('|')}|\n`;
  const rule = titles.map((_, i) => (i === 0 ? '-' : '-:'));
  return page.replace(patternOf(table), () => [titles, rule, ...rows].map(line).join(''));
}

export async function writeReport() {
  const measured = cells.reduce(withCell, await readFile(PAGE, 'utf8'));
  const summary = summarise(readTable(measured, 'models'), readTable(measured, 'times'));
  const page = [...paragraphs].reduce(withParagraph, summary.reduce(withCell, measured));
  await writeFile(PAGE, await format(page, { ...(await resolveConfig(PAGE)), filepath: PAGE }));
  const groups = Object.entries(PEERS).map(([table, title]) => {
    const [titles, ...rows] = readTable(page, table);
    const bars = rows.map((row) => ({ name: row[0], gain: Number(row[titles.indexOf(CHARTED)]) }));
    return { title, bars: bars.filter(({ gain }) => gain > 0) };
  });
  await writeFile(join(ROOT, 'docs/performance.svg'), chart(groups));
}
