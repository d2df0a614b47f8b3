import * as fl from 'fourlane';
import * as nn from 'fourlane/nn';
import { AdamW, linearDecay, warmUp } from 'fourlane/optim';

/** @import { Digits } from './mnist.mjs' */

const BATCH = 50;
const WARM_UP_STEPS = 50;
/** One pass over the 60,000 training images. */
export const STEPS = 1200;

/** From `[batch, 28, 28]` pixels to `[batch, 10]` logits. */
export function createClassifier() {
  return new nn.Sequential(
    (pixels) => pixels.unsqueeze(1).div(255),
    new nn.Conv2d(1, 8, 5),
    new nn.MaxPool2d(2),
    nn.relu,
    new nn.Conv2d(8, 24, 3),
    new nn.MaxPool2d(2),
    nn.relu,
    new nn.Flatten(),
    new nn.Linear(24 * 5 * 5, 10),
  );
}

/**
 * Yields the loss of each step, so that the caller can show it and let other work run.
 * @param {nn.Sequential} classifier
 * @param {Digits} digits
 */
export function* train(classifier, { images, labels }) {
  const learningRate = warmUp(WARM_UP_STEPS, linearDecay(0.01, STEPS - WARM_UP_STEPS));
  const optimizer = new AdamW(classifier.parameters(), { learningRate });
  const order = fl.randperm(labels.size);
  for (let step = 0; step < STEPS; step++) {
    yield optimizer.minimize(() => {
      const batch = order.slice([step * BATCH, (step + 1) * BATCH]);
      return nn.crossEntropy(classifier.forward(images.take(batch)), labels.take(batch));
    });
  }
  optimizer.dispose();
  order.dispose();
}

/**
 * Yields how many digits of each batch it reads correctly.
 * @param {nn.Sequential} classifier
 * @param {Digits} digits
 */
export function* countCorrect(classifier, { images, labels }) {
  for (let start = 0; start < labels.size; start += BATCH) {
    yield fl.scope(() => {
      const guesses = classifier.forward(images.slice([start, start + BATCH])).argmax(1);
      const answers = labels.slice([start, start + BATCH]);
      return Number(guesses.eq(answers).sum().item());
    });
  }
}
