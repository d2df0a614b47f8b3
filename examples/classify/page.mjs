import { find, rankedRow } from '../site/dom.mjs';
import { ModelPicker } from '../site/picker.mjs';
import { describeEngine, showError, showStatus } from '../site/status.mjs';
import { loadClassifier } from './classifier.mjs';

const CLASSES_SHOWN = 5;

const fileInput = find('#picture', HTMLInputElement);
const preview = find('#preview', HTMLImageElement);
const ranking = find('.ranking', HTMLOListElement);

const picker = new ModelPicker(loadClassifier, () => {
  if (!preview.hidden) show(preview.src);
});
let latest = new AbortController();

/** @param {AbortSignal} signal */
async function classify(signal) {
  const isPicture = await preview.decode().then(
    () => true,
    () => false,
  );
  signal.throwIfAborted();
  preview.hidden = !isPicture;
  if (!isPicture) throw new Error('This browser cannot read that file as a picture.');
  const classifier = await picker.model();

  const start = performance.now();
  const classes = await classifier.classify(preview, CLASSES_SHOWN, signal);
  const time = (performance.now() - start).toFixed(0);
  ranking.replaceChildren(
    ...classes.map(({ label, probability }) =>
      rankedRow(label, probability, `${(100 * probability).toFixed(1)}%`),
    ),
  );
  showStatus(`Classified in ${time} ms. ${describeEngine()}`);
}

/** @param {string} url */
function show(url) {
  latest.abort();
  latest = new AbortController();
  if (url !== preview.src) URL.revokeObjectURL(preview.src);
  preview.src = url;
  ranking.replaceChildren();
  classify(latest.signal).catch(showError);
}

/** @param {FileList | null | undefined} files */
function showFirst(files) {
  if (files?.length) show(URL.createObjectURL(files[0]));
  else showError('That is not a picture file. Save or copy the picture itself first.');
}

fileInput.addEventListener('change', () => {
  showFirst(fileInput.files);
  fileInput.value = '';
});
document.addEventListener('paste', ({ clipboardData }) => {
  showFirst(clipboardData?.files);
});
document.addEventListener('dragover', (event) => {
  event.preventDefault();
});
document.addEventListener('drop', (event) => {
  event.preventDefault();
  showFirst(event.dataTransfer?.files);
});
for (const sample of find('.samples', HTMLElement).querySelectorAll('img')) {
  sample.parentElement?.addEventListener('click', () => {
    show(sample.src);
  });
}
