import { find, rankedRow } from '../site/dom.mjs';
import { describeEngine, showError, showLoading, showStatus } from '../site/status.mjs';
import { SAMPLE_LINES, SAMPLE_QUERY } from './sample.mjs';
import { linesOf, loadEmbedder } from './search.mjs';

/** @import { Tensor } from 'fourlane' */
/** @import { Embedder } from './search.mjs' */

const RESULTS_SHOWN = 5;

const queryInput = find('#query', HTMLInputElement);
const linesInput = find('#lines', HTMLTextAreaElement);
const ranking = find('.ranking', HTMLOListElement);

/** @type {Embedder | undefined} */
let embedder;
/** @type {{ text: string, embeddings: Tensor } | undefined} */
let index;
let isBusy = false;

async function search() {
  embedder ??= await showLoading('all-MiniLM-L6-v2', loadEmbedder);
  const text = linesInput.value;
  const lines = linesOf(text);
  if (lines.length === 0) throw new Error('There are no lines to search.');
  showStatus('Searching…');
  const start = performance.now();
  if (index?.text !== text) {
    const embeddings = await embedder.embed(lines);
    index?.embeddings.dispose();
    index = { text, embeddings };
  }
  const results = await embedder.search(queryInput.value, lines, index.embeddings);
  const time = (performance.now() - start).toFixed(1);

  const best = results.slice(0, RESULTS_SHOWN);
  ranking.replaceChildren(
    ...best.map(({ line, score }) => rankedRow(line, score, score.toFixed(3))),
  );
  showStatus(`Searched ${lines.length} lines in ${time} ms. ${describeEngine()}`);
}

queryInput.value = SAMPLE_QUERY;
linesInput.value = SAMPLE_LINES.join('\n');
showStatus('Press Search to begin.');
find('form', HTMLFormElement).addEventListener('submit', (event) => {
  event.preventDefault();
  if (isBusy) return;
  isBusy = true;
  ranking.replaceChildren();
  void search()
    .catch(showError)
    .finally(() => (isBusy = false));
});
