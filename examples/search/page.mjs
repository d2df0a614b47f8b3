import * as fl from 'fourlane';

import { SAMPLE_LINES, SAMPLE_QUERY } from './sample.mjs';
import { Embedder, linesOf } from './search.mjs';

const RESULTS_SHOWN = 5;

const [form] = document.getElementsByTagName('form');
const [queryInput] = document.getElementsByTagName('input');
const [linesInput] = document.getElementsByTagName('textarea');
const [button] = document.getElementsByTagName('button');
const [progress] = document.getElementsByTagName('progress');
const [resultList] = document.getElementsByTagName('ol');
const status = /** @type {HTMLElement} */ (document.getElementById('status'));

/** @type {{ text: string, embeddings: fl.Tensor } | undefined} */
let index;

/**
 * @param {string} name
 * @returns {Promise<unknown>}
 */
async function fetchJson(name) {
  const response = await fetch(name);
  if (!response.ok) throw new Error(`cannot load ${name}: HTTP ${response.status}`);
  return response.json();
}

async function loadEmbedder() {
  /** @param {fl.Progress} event */
  const onProgress = ({ loaded, total }) => {
    if (total !== undefined) progress.value = loaded / total;
  };
  // The model runs in a worker. `init` starts the page's own engine, for the ops on its output.
  const [model, tokenizerJson, tokenizerConfig] = await Promise.all([
    fl.loadModel('/onnx/model.onnx', { onProgress }),
    fetchJson('/tokenizer.json'),
    fetchJson('/tokenizer_config.json'),
    fl.init(),
  ]);
  progress.hidden = true;
  return new Embedder(model, tokenizerJson, tokenizerConfig);
}

/** @param {Embedder} embedder */
async function search(embedder) {
  const text = linesInput.value;
  const lines = linesOf(text);
  if (lines.length === 0) throw new Error('There are no lines to search.');
  const start = performance.now();
  if (index?.text !== text) {
    const embeddings = await embedder.embed(lines);
    index?.embeddings.dispose();
    index = { text, embeddings };
  }
  const results = await embedder.search(queryInput.value, lines, index.embeddings);
  const time = (performance.now() - start).toFixed(1);

  resultList.replaceChildren();
  for (const { line, score } of results.slice(0, RESULTS_SHOWN)) {
    const figure = Object.assign(document.createElement('data'), {
      value: String(score),
      textContent: score.toFixed(3),
    });
    resultList.appendChild(document.createElement('li')).append(figure, line);
  }
  const { build, threads } = fl.info();
  status.textContent = `Searched ${lines.length} lines in ${time} ms. Build: ${build}. Threads: ${threads}.`;
}

const loading = loadEmbedder();

async function update() {
  button.disabled = true;
  try {
    await search(await loading);
  } catch (error) {
    status.textContent = error instanceof Error ? error.message : String(error);
  }
  button.disabled = false;
}

queryInput.value = SAMPLE_QUERY;
linesInput.value = SAMPLE_LINES.join('\n');
form.addEventListener('submit', (event) => {
  event.preventDefault();
  void update();
});
void update();
