import * as fl from 'fourlane';

import { create, find, rankedRow } from '../site/dom.mjs';
import { ModelPicker } from '../site/picker.mjs';
import { cancelLoading, showError, showStatus } from '../site/status.mjs';
import { describeAgreement, race, verdict } from './race.mjs';

const ROWS = /** @type {const} */ ([
  ['load', 'Start-up and load'],
  ['first', 'First run'],
  ['fastest', 'Fastest run'],
  ['slowest', 'Slowest run'],
]);

const threadList = find('#threads', HTMLSelectElement);
const button = find('form button', HTMLButtonElement);
const ranking = find('.ranking', HTMLOListElement);
const table = find('table', HTMLTableElement);
const conditions = find('#conditions', HTMLElement);

/** @type {AbortController | undefined} */
let running;

function stop() {
  running?.abort();
  running = undefined;
  button.textContent = 'Start';
}

function clear() {
  stop();
  cancelLoading();
  showStatus('');
  ranking.replaceChildren();
  table.hidden = true;
  conditions.textContent = '';
}

const picker = new ModelPicker(fl.loadBytes, clear);

/** @param {number} time */
const format = (time) => `${time.toFixed(time < 10 ? 2 : time < 100 ? 1 : 0)} ms`;

/** @param {AbortSignal} signal */
async function start(signal) {
  const threads = Number(threadList.value);
  const bytes = await picker.model();
  const { inputs, difference, results } = await race(bytes, {
    threads,
    signal,
    onStage: showStatus,
  });

  const longest = Math.max(...results.map(({ median }) => median));
  ranking.replaceChildren(
    ...results.map(({ name, edition, median }) =>
      rankedRow(`${name} (${edition})`, median / longest, format(median)),
    ),
  );
  table.tBodies[0].replaceChildren(
    ...ROWS.map(([key, title]) => {
      const cells = results.map((result) => create('td', {}, format(result[key])));
      return create('tr', {}, create('th', { scope: 'row' }, title), ...cells);
    }),
  );
  table.hidden = false;
  const shapes = Object.entries(inputs).map(([name, { dims }]) => `${name} [${dims.join(', ')}]`);
  conditions.textContent = `Threads: ${threads}. Timed runs: ${results.map(({ runs }) => runs).join(' and ')}. Input: ${shapes.join(', ')}.`;
  showStatus(`${verdict(results)} ${describeAgreement(difference)}`);
}

// Neither engine has threads on a page that is not cross-origin isolated.
const cores = crossOriginIsolated ? navigator.hardwareConcurrency : 1;
for (const count of [1, 2, 4, 8].filter((count) => count <= cores))
  threadList.append(create('option', { selected: count <= 4 }, String(count)));
threadList.addEventListener('change', clear);

find('form', HTMLFormElement).addEventListener('submit', (event) => {
  event.preventDefault();
  const wasRunning = running !== undefined;
  clear();
  if (wasRunning) return;
  const { signal } = (running = new AbortController());
  button.textContent = 'Stop';
  void start(signal)
    .catch(showError)
    .finally(() => {
      if (!signal.aborted) stop();
    });
});
