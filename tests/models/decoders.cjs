// The KV caches of the decoders, as Optimum names them.

const { random } = require('../support/values.cjs');

const DECODERS = {
  gpt2: { layers: 6, heads: 12, headSize: 64 },
  llama: { layers: 4, heads: 3, headSize: 64 },
  t5: { layers: 6, heads: 8, headSize: 64 },
  whisper: { layers: 4, heads: 6, headSize: 64 },
};

/** Each cache's output name and input name. `side` is '', 'decoder.' or 'encoder.'. */
function cacheNames({ layers }, side) {
  return Array.from({ length: layers }, (_, layer) =>
    ['key', 'value'].map((part) => [
      `present.${layer}.${side}${part}`,
      `past_key_values.${layer}.${side}${part}`,
    ]),
  ).flat();
}

/** Inputs that hold `length` tokens of noise. */
function caches(decoder, side, length) {
  const shape = [1, decoder.heads, length, decoder.headSize];
  return Object.fromEntries(
    cacheNames(decoder, side).map(([, input], seed) => [input, random(shape, { seed })]),
  );
}

module.exports = { cacheNames, caches, DECODERS };
