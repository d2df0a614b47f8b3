import { FourlaneError, invalid } from '../errors.js';
import { choice, optionsOf, shapeOf } from '../ops/arguments.js';
import { tensor } from '../tensor/create.js';
import { scope } from '../tensor/scope.js';
import type { Tensor } from '../tensor/tensor.js';

/** What an `ImageData` has: rows of RGBA bytes. */
export interface Pixels {
  readonly width: number;
  readonly height: number;
  readonly data: Uint8ClampedArray | Uint8Array;
}

/** uint8 `[height, width, channels]`, with the first 3 of RGBA unless `channels` says otherwise. */
export function fromImageData(image: Pixels, options?: { channels?: 1 | 3 | 4 }): Tensor {
  const { channels = 3 } = optionsOf('fromImageData', options);
  choice('fromImageData', ['1', '3', '4'], String(channels));
  if (!ArrayBuffer.isView((Object(image) as Partial<Pixels>).data))
    throw invalid('fromImageData', 'expected an ImageData, or { width, height, data }');
  const shape = [image.height, image.width, 4];
  if (channels === 4) return tensor(image.data, { shape });
  return scope(() => tensor(image.data, { shape }).slice(null, null, [0, channels]).clone());
}

/**
 * Takes `[height, width]`, or that with 1, 3 or 4 channels last. Floats and bools run from 0 to 1,
 * and integers to 255. Where there is no `ImageData` class, the result is a plain object like one.
 */
export function toImageData(x: Tensor): ImageData {
  const [height, width, channels = 1, ...others] = shapeOf('toImageData', x);
  if (x.ndim < 2 || others.length > 0 || ![1, 3, 4].includes(channels)) {
    throw new FourlaneError(
      'shape_mismatch',
      `toImageData: expected [height, width] with 1, 3 or 4 channels last, not [${x.shape.join()}]`,
    );
  }
  const bytes = scope(() => {
    const levels = x.cast('float32').mul(x.dtype.includes('int') ? 1 : 255);
    const colours = levels.round().clip(0, 255).cast('uint8').reshape([height, width, channels]);
    return colours
      .expand([height, width, Math.max(channels, 3)])
      .pad(
        [
          [0, 0],
          [0, 0],
          [0, channels === 4 ? 0 : 1],
        ],
        { value: 255 },
      )
      .data();
  });
  const data = new Uint8ClampedArray(bytes.buffer as ArrayBuffer);
  return typeof ImageData === 'undefined'
    ? { width, height, data, colorSpace: 'srgb' }
    : new ImageData(data, width, height);
}
