import * as fl from 'fourlane';
import * as nn from 'fourlane/nn';
import { AdamW, cosineDecay, warmUp } from 'fourlane/optim';

export const STEPS = 300;
const WARM_UP_STEPS = 20;
const [BATCH, CONTEXT] = [16, 64];
const [LAYERS, WIDTH, HEADS] = [2, 64, 4];
const MAX_VALIDATION_WINDOWS = 64;

/**
 * From `[batch, positions]` ids to the logits of the character after each.
 * @param {number} alphabetSize
 */
export function createModel(alphabetSize) {
  const block = () => new nn.TransformerBlock(WIDTH, HEADS, { causal: true, rotary: true });
  return new nn.Sequential(
    new nn.Embedding(alphabetSize, WIDTH),
    ...Array.from({ length: LAYERS }, block),
    new nn.LayerNorm(WIDTH),
    new nn.Linear(WIDTH, alphabetSize),
  );
}

/**
 * The mean loss, in nats per character, over the windows of `ids` that begin at `starts`.
 * @param {nn.Sequential} model
 * @param {fl.Tensor} ids
 * @param {fl.Tensor} starts
 */
function lossOn(model, ids, starts) {
  const places = starts.unsqueeze(1).add(fl.arange(CONTEXT, { dtype: 'int32' }));
  return nn.crossEntropy(model.forward(ids.take(places)), ids.take(places.add(1)));
}

/**
 * Where each window of each step begins, as `[steps, batch]`.
 * @param {fl.Tensor} ids
 */
export function drawBatches(ids) {
  return fl.randint(0, ids.size - CONTEXT, [STEPS, BATCH]);
}

/**
 * Yields how many steps it has taken, first 0.
 * @param {nn.Sequential} model
 * @param {fl.Tensor} ids
 */
export function* train(model, ids) {
  const learningRate = warmUp(WARM_UP_STEPS, cosineDecay(0.01, STEPS - WARM_UP_STEPS));
  const optimizer = new AdamW(model.parameters(), { learningRate, clipNorm: 1 });
  const batches = drawBatches(ids);
  yield 0;
  while (optimizer.steps < STEPS) {
    optimizer.minimize(() => lossOn(model, ids, batches.select(0, optimizer.steps)));
    yield optimizer.steps;
  }
  optimizer.dispose();
  batches.dispose();
}

/**
 * The loss over windows that are evenly spaced through `ids`.
 * @param {nn.Sequential} model
 * @param {fl.Tensor} ids
 */
export function evaluate(model, ids) {
  const spacing = Math.max(CONTEXT, Math.ceil(ids.size / MAX_VALIDATION_WINDOWS));
  return fl.scope(() => {
    const starts = fl.arange(0, ids.size - CONTEXT, spacing, { dtype: 'int32' });
    return Number(lossOn(model, ids, starts).item());
  });
}

/**
 * Writes `length` ids, of which the first is 0: the first character of the text.
 * @param {nn.Sequential} model
 * @param {number} length
 */
export function sample(model, length, temperature = 0.7) {
  const ids = [0];
  while (ids.length < length) {
    fl.scope(() => {
      const logits = model.forward(fl.tensor(Int32Array.from(ids.slice(-CONTEXT))));
      ids.push(Number(logits.select(0, -1).div(temperature).categorical().item()));
    });
  }
  return ids;
}
