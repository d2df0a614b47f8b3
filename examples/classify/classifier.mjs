// Runs an image classifier from a folder in the layout of Transformers.js.

import * as fl from 'fourlane';

import { loadJson } from '../common/loading.mjs';

/** @typedef {number | { height?: number, shortest_edge?: number }} Size */

/**
 * @typedef {object} Preprocessing What preprocessor_config.json says.
 * @property {Size} [size]
 * @property {Size} [crop_size]
 * @property {number} [crop_pct] The share of the shorter side that is kept.
 * @property {number[]} [image_mean]
 * @property {number[]} [image_std]
 */

/**
 * The middle of a picture as `[1, 3, side, side]`, scaled as the model was trained to see it.
 * @param {HTMLImageElement} picture
 * @param {Preprocessing} preprocessing
 */
function toPixelValues(picture, preprocessing) {
  const { crop_pct: kept = 1, image_mean: mean = 0, image_std: deviation = 1 } = preprocessing;
  const size = preprocessing.crop_size ?? preprocessing.size;
  const side = typeof size === 'number' ? size : (size?.height ?? size?.shortest_edge ?? 224);
  const scale = side / (kept * Math.min(picture.naturalWidth, picture.naturalHeight));
  const [width, height] = [scale * picture.naturalWidth, scale * picture.naturalHeight];

  const context = /** @type {OffscreenCanvasRenderingContext2D} */ (
    new OffscreenCanvas(side, side).getContext('2d')
  );
  context.fillStyle = 'white';
  context.fillRect(0, 0, side, side);
  context.imageSmoothingQuality = 'high';
  context.drawImage(picture, (side - width) / 2, (side - height) / 2, width, height);
  return fl.scope(() => {
    const pixels = fl.fromImageData(context.getImageData(0, 0, side, side));
    const scaled = pixels.div(255).sub(fl.tensor(mean)).div(fl.tensor(deviation));
    return scaled.permute([2, 0, 1]).unsqueeze(0);
  });
}

/**
 * @param {string} folder
 * @param {Pick<fl.LoadOptions, 'onProgress' | 'signal'>} options
 */
export async function loadClassifier(folder, { onProgress, signal }) {
  // The model runs in a worker. `init` starts the page's own engine, for the ops around it.
  const [config, preprocessing] = await Promise.all([
    loadJson(`${folder}/config.json`, signal),
    loadJson(`${folder}/preprocessor_config.json`, signal),
    fl.init(),
  ]);
  const { id2label: labels } = /** @type {{ id2label?: Record<number, string> }} */ (config);
  if (labels === undefined) throw new Error(`${folder} is not a classifier: it has no labels`);
  const model = await fl.loadModel(`${folder}/onnx/model.onnx`, { onProgress, signal });

  return {
    /**
     * The likeliest classes, the likeliest first.
     * @param {HTMLImageElement} picture
     * @param {number} count
     * @param {AbortSignal} [signal]
     */
    async classify(picture, count, signal) {
      const inputs = {
        pixel_values: toPixelValues(picture, /** @type {Preprocessing} */ (preprocessing)),
      };
      const { logits } = await model.run(inputs, { signal }).finally(() => {
        fl.dispose(inputs);
      });
      const odds = fl.scope(() => Array.from(logits.softmax().data(), Number));
      logits.dispose();
      return odds
        .map((probability, id) => ({ label: labels[id], probability }))
        .sort((a, b) => b.probability - a.probability)
        .slice(0, count);
    },
    dispose() {
      model.dispose();
    },
  };
}
