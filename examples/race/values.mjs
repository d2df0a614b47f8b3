// Makes up an input for a model, and compares what two engines give for it.

/** @import { InferenceSession } from 'fourlane/ort' */
/** @import { Values } from './contestant.mjs' */

const SEQUENCE_LENGTH = 128;
const TOKEN_IDS = 1000;

/**
 * Guesses a size that the model leaves open, from its name and its place.
 * @param {number | string} size
 * @param {number} axis
 */
function fixSize(size, axis) {
  if (typeof size === 'number') return size;
  if (axis === 0) return 1;
  if (size.includes('channel')) return 3;
  return /height|width/.test(size) ? 224 : SEQUENCE_LENGTH;
}

/**
 * Floats and token ids are scattered, the same way every time. Other integers, such as masks, are 1.
 * @param {readonly InferenceSession.ValueMetadata[]} ports
 */
export function makeInputs(ports) {
  /** @type {Values} */
  const inputs = {};
  for (const port of ports) {
    if (!port.isTensor || (port.type !== 'float32' && port.type !== 'int64'))
      throw new Error(
        `The race makes only float32 and int64 inputs, and "${port.name}" is neither.`,
      );
    const dims = port.shape.map(fixSize);
    const length = dims.reduce((a, b) => a * b, 1);
    const noise = Float32Array.from({ length }, (_, i) => Math.sin(i * i + 1));
    /** @param {number} x */
    const toInteger = (x) => BigInt(port.name === 'input_ids' ? Math.floor(TOKEN_IDS * x * x) : 1);
    const data = port.type === 'float32' ? noise : BigInt64Array.from(noise, toInteger);
    inputs[port.name] = { type: port.type, dims, data };
  }
  return inputs;
}

/**
 * The length of the difference as a share of the length of `theirs`, for the output where that is
 * greatest. It is NaN if a shape differs, or if an element is not finite.
 * @param {Values} ours
 * @param {Values} theirs
 */
export function difference(ours, theirs) {
  const shares = Object.entries(theirs).map(([name, { dims, data }]) => {
    if (ours[name].dims.join() !== dims.join()) return NaN;
    let [error, size] = [0, 0];
    for (let i = 0; i < data.length; i++) {
      error += (Number(ours[name].data[i]) - Number(data[i])) ** 2;
      size += Number(data[i]) ** 2;
    }
    return error === 0 ? 0 : Math.sqrt(error / size);
  });
  return Math.max(...shares);
}
