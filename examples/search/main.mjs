// Usage: node main.mjs ["a query" [notes.txt]]

import { resolve } from 'node:path';

import * as fl from 'fourlane';

import { fail, printable, readText, showLoading } from '../common/terminal.mjs';
import { SAMPLE_LINES, SAMPLE_QUERY } from './sample.mjs';
import { linesOf, loadEmbedder } from './search.mjs';

const USAGE = 'usage: npm start -- ["a query" [notes.txt]]';
const RESULTS_SHOWN = 5;

/** @param {string} path */
async function readLines(path) {
  // npm runs a script in the package's folder, and says here where the user was.
  const folder = process.env.npm_lifecycle_event === 'start' ? process.env.INIT_CWD : undefined;
  const lines = linesOf(await readText(resolve(folder ?? '', path)));
  if (lines.length === 0) throw new Error(`${path} has no lines to search`);
  return lines;
}

/**
 * @template T
 * @param {() => Promise<T>} work
 * @returns {Promise<[T, string]>}
 */
async function timed(work) {
  const start = performance.now();
  return [await work(), `${(performance.now() - start).toFixed(1)} ms`];
}

/** @param {string[]} args */
async function main(args) {
  const [query = SAMPLE_QUERY] = args;
  if (query === '--help' || query === '-h') {
    console.log(USAGE);
    return;
  }
  if (args.length > 2 || query.trim() === '') throw new Error(USAGE);
  const lines = args.length === 2 ? await readLines(args[1]) : SAMPLE_LINES;

  const [embedder, loadTime] = await timed(() => showLoading(loadEmbedder));
  const [embeddings, embedTime] = await timed(() => embedder.embed(lines));
  const [results, searchTime] = await timed(() => embedder.search(query, lines, embeddings));

  console.log(`\nQuery: ${printable(query)}\n`);
  for (const { line, score } of results.slice(0, RESULTS_SHOWN))
    console.log(`${score.toFixed(3).padStart(7)}  ${printable(line)}`);
  const { build, threads } = fl.info();
  console.log(
    `\nLoaded the model in ${loadTime}, embedded ${lines.length} lines in ${embedTime}, searched in ${searchTime}.`,
  );
  console.log(`Build: ${build}. Threads: ${threads}.`);
}

main(process.argv.slice(2)).catch(fail);
