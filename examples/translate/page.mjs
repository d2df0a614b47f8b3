import { loadTranslator } from 'fourlane/text';

import { create, find } from '../site/dom.mjs';
import { ModelPicker } from '../site/picker.mjs';
import { describeEngine, showError, showStatus } from '../site/status.mjs';

/** @import { Loading } from '../site/status.mjs' */

/** A pause in typing of this long starts a translation. */
const PAUSE_MS = 100;
const BREAK = '\n\n';

const input = find('#text', HTMLTextAreaElement);
const prefixList = find('#prefix', HTMLSelectElement);
const output = find('#translation', HTMLOutputElement);

/** @type {Map<string, string>} Each paragraph's translation, so that an edit redoes only its own. */
const known = new Map();
let latest = new AbortController();

const picker = new ModelPicker(load, () => {
  offerPrefixes([]);
  restart();
});

/** @param {readonly string[]} prefixes How a model with several target languages is told which. */
function offerPrefixes(prefixes) {
  prefixList.replaceChildren(...prefixes.map((value) => create('option', { value }, value)));
  prefixList.hidden = prefixes.length === 0;
}

/**
 * @param {string} folder
 * @param {Loading} options
 */
async function load(folder, options) {
  const translator = await loadTranslator(folder, { ...options, quantized: true });
  offerPrefixes(translator.info.prefixes);
  return translator;
}

/** @param {AbortSignal} signal */
async function translate(signal) {
  if (input.value.trim() === '') {
    output.value = '';
    return;
  }
  await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
  signal.throwIfAborted();
  const translator = await picker.model();
  signal.throwIfAborted();
  const prefix = prefixList.value || undefined;
  showStatus('');

  const start = performance.now();
  const paragraphs = input.value.split(BREAK);
  const translations = [];
  for (const paragraph of paragraphs) {
    const translation =
      known.get(paragraph) ?? (await translator.translate(paragraph, { prefix, signal }));
    signal.throwIfAborted();
    known.set(paragraph, translation);
    translations.push(translation);
    // A long text appears as it is translated.
    if (translations.length >= output.value.split(BREAK).length)
      output.value = translations.join(BREAK);
  }
  output.value = translations.join(BREAK);
  for (const paragraph of known.keys())
    if (!paragraphs.includes(paragraph)) known.delete(paragraph);
  output.lang = picker.option.dataset.language ?? '';
  showStatus(`Translated in ${(performance.now() - start).toFixed(0)} ms. ${describeEngine()}`);
}

/** Abandons the work on older text, and starts on what is there now. */
function update() {
  latest.abort();
  const { signal } = (latest = new AbortController());
  output.ariaBusy = 'true';
  void translate(signal)
    .catch((/** @type {unknown} */ error) => {
      if (signal.aborted) return;
      output.value = '';
      showError(error);
    })
    .finally(() => {
      if (!signal.aborted) output.ariaBusy = 'false';
    });
}

function restart() {
  known.clear();
  output.value = '';
  update();
}

input.addEventListener('input', update);
prefixList.addEventListener('change', restart);
