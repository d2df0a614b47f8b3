import { loadTranslator } from 'fourlane/text';

import { create, find } from '../site/dom.mjs';
import { ModelPicker } from '../site/picker.mjs';
import { describeEngine, showError, showStatus } from '../site/status.mjs';

/** @import { Loading } from '../site/status.mjs' */

/** A pause in typing of this long starts a translation. */
const PAUSE_MS = 100;

const input = find('#text', HTMLTextAreaElement);
const prefixList = find('#prefix', HTMLSelectElement);
const output = find('#translation', HTMLOutputElement);

/** @type {Map<string, string>} Each line's translation, so that an edit redoes only its own line. */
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
  const lines = input.value.split('\n');
  const translations = [];
  for (const line of lines) {
    const translation = known.get(line) ?? (await translator.translate(line, { prefix, signal }));
    signal.throwIfAborted();
    known.set(line, translation);
    translations.push(translation);
    // A long text appears as it is translated.
    if (translations.length >= output.value.split('\n').length)
      output.value = translations.join('\n');
  }
  output.value = translations.join('\n');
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
