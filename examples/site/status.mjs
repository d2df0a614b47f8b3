// The part of a page that says what is going on: a line of text, a progress bar, or an error.

import * as fl from 'fourlane';

import { describeProgress } from '../common/loading.mjs';
import { create, find } from './dom.mjs';

const line = create('p', { role: 'status' });
const failure = create('p', { role: 'alert' });
const bar = create('progress', { ariaLabel: 'Download' });
const amount = create('span', {});
const cancel = create('button', { type: 'button' }, 'Cancel');
const download = create('div', { className: 'row', hidden: true }, bar, amount, cancel);
find('#status', HTMLElement).append(line, download, failure);

/** @param {string} text */
export function showStatus(text) {
  line.textContent = text;
  failure.textContent = '';
}

/**
 * Work that was cancelled is no error, and shows nothing.
 * @param {unknown} error
 */
export function showError(error) {
  if (error instanceof DOMException && error.name === 'AbortError') return;
  line.textContent = '';
  failure.textContent = error instanceof Error ? error.message : String(error);
}

/** @typedef {{ onProgress: (progress: fl.Progress) => void, signal: AbortSignal }} Loading */

/** @type {AbortController | undefined} */
let current;

cancel.addEventListener('click', () => {
  cancelLoading();
  showStatus('Cancelled.');
});

export function cancelLoading() {
  current?.abort();
  download.hidden = true;
}

/**
 * Runs a download with a progress bar and a button that cancels it. There is one at a time.
 * @template T
 * @param {string} name
 * @param {(options: Loading) => Promise<T>} load
 */
export async function showLoading(name, load) {
  cancelLoading();
  const { signal } = (current = new AbortController());
  /** @param {fl.Progress} progress */
  function onProgress(progress) {
    if (progress.total) bar.value = progress.loaded / progress.total;
    else bar.removeAttribute('value');
    amount.textContent = describeProgress(progress);
  }
  showStatus(`Loading ${name}…`);
  onProgress({ loaded: 0 });
  download.hidden = false;
  try {
    return await load({ onProgress, signal });
  } finally {
    if (!signal.aborted) download.hidden = true;
  }
}

/** Says which of Fourlane's builds is running, as in "Build: relaxed. Threads: 4." */
export function describeEngine() {
  const { build, threads } = fl.info();
  return `Build: ${build}. Threads: ${threads}.`;
}
