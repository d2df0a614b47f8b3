import * as fl from 'fourlane';

/**
 * Loads a model's small files as the model itself is loaded, so they too are there offline.
 * @param {string} source
 * @param {AbortSignal} [signal]
 * @returns {Promise<unknown>}
 */
export async function loadJson(source, signal) {
  return new Response(await fl.loadBytes(source, { signal })).json();
}

/** @param {fl.Progress} progress */
export function describeProgress({ loaded, total }) {
  const megabytes = (/** @type {number} */ bytes) => Math.round(bytes / 1e6);
  return total ? `${megabytes(loaded)} of ${megabytes(total)} MB` : `${megabytes(loaded)} MB`;
}
