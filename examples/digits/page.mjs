import * as fl from 'fourlane';

import { find } from '../site/dom.mjs';
import { describeEngine, showError, showLoading, showStatus } from '../site/status.mjs';
import { countCorrect, createClassifier, STEPS, train } from './classifier.mjs';
import { frame, loadMnist, SIDE, TOTAL_BYTES } from './mnist.mjs';
import { Pad } from './pad.mjs';

/** @import { Loading } from '../site/status.mjs' */

/** The plot shows the mean loss of this many steps. */
const STEPS_PER_POINT = 10;

const framedCanvas = find('#framed', HTMLCanvasElement);
const guess = find('output', HTMLOutputElement);
const confidence = find('#confidence', HTMLElement);
const curve = find('polyline', SVGPolylineElement);
const stepLine = find('#step', HTMLElement);

/** @param {Loading} options */
function download({ onProgress, signal }) {
  let loaded = 0;
  return loadMnist((name) => {
    let counted = 0;
    /** @param {fl.Progress} file */
    const count = (file) => {
      loaded += file.loaded - counted;
      counted = file.loaded;
      onProgress({ loaded, total: TOTAL_BYTES });
    };
    return fl.loadBytes(`../mnist/${name}`, { onProgress: count, signal });
  });
}

/** Lets the page paint and take input. A timer would wait longer, above all in a hidden tab. */
function nextTask() {
  const { port1, port2 } = new MessageChannel();
  port2.postMessage(null);
  return new Promise((resolve) => (port1.onmessage = resolve)).then(() => {
    port1.close();
  });
}

/**
 * @param {number} step
 * @param {number} loss
 */
function plot(step, loss) {
  const point = `${step / STEPS},${0.2 - 0.3 * Math.log10(loss)}`;
  curve.setAttribute('points', `${curve.getAttribute('points') ?? ''} ${point}`);
  stepLine.textContent = `Step ${step} of ${STEPS}: loss ${loss.toFixed(3)}`;
}

/**
 * @param {ReturnType<typeof createClassifier>} classifier
 * @param {ImageData} drawing
 */
function read(classifier, drawing) {
  fl.scope(() => {
    const digit = frame(fl.fromImageData(drawing, { channels: 1 }).squeeze(2));
    const shown = digit?.div(255) ?? fl.zeros([SIDE, SIDE]);
    framedCanvas.getContext('2d')?.putImageData(fl.toImageData(shown), 0, 0);
    const odds = digit && classifier.forward(digit.unsqueeze(0)).softmax();
    guess.value = odds ? String(odds.argmax().item()) : '';
    confidence.textContent = odds ? `${(100 * Number(odds.max().item())).toFixed(0)}%` : '';
  });
}

async function main() {
  await fl.init();
  fl.seed(0);
  const classifier = createClassifier();
  const update = () => {
    read(classifier, pad.image());
  };
  const pad = new Pad(find('#pad', HTMLCanvasElement), update);
  find('#clear', HTMLButtonElement).addEventListener('click', () => {
    pad.erase();
    update();
  });

  const { training, test } = await showLoading('the digits', download);
  showStatus('Training…');
  const start = performance.now();
  const losses = [];
  for (const loss of train(classifier, training)) {
    if (losses.push(loss) % STEPS_PER_POINT === 0) {
      plot(losses.length, losses.slice(-STEPS_PER_POINT).reduce((a, b) => a + b) / STEPS_PER_POINT);
      update();
    }
    await nextTask();
  }
  const seconds = ((performance.now() - start) / 1000).toFixed(1);

  showStatus('Testing…');
  let correct = 0;
  for (const count of countCorrect(classifier, test)) {
    correct += count;
    await nextTask();
  }
  const percent = ((100 * correct) / test.labels.size).toFixed(2);
  showStatus(
    `Accuracy: ${percent}% of ${test.labels.size} held-out images. Trained in ${seconds} s. ${describeEngine()}`,
  );
}

main().catch(showError);
