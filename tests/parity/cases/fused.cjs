// The norms, activations and products that ONNX Runtime's optimiser writes.

const { random, value } = require('../../support/values.cjs');

const domain = 'com.microsoft';
const WIDTH = 70;

module.exports = (add) => {
  const x = random([2, 19, WIDTH], { low: -3, high: 3 });
  const [gamma, beta, bias] = [1, 2, 3].map((seed) => random([WIDTH], { seed }));

  add("ONNX Runtime's forms of Gelu", { x }, (g, x) => [
    g.Gelu(x, { domain }),
    g.BiasGelu(x, bias, { domain }),
    g.FastGelu(x, { domain }),
    g.FastGelu(x, bias, { domain }),
    g.QuickGelu(x, { domain }),
    g.QuickGelu(x, { domain, alpha: 0.5 }),
  ]);
  add('SimplifiedLayerNormalization', { x }, (g, x) => [
    g.SimplifiedLayerNormalization(x, gamma),
    ...g.SimplifiedLayerNormalization(x, random([19, WIDTH]), {
      axis: 1,
      epsilon: 0.1,
      outputs: 2,
    }),
  ]);
  for (const shape of [x.shape, [19, WIDTH]]) {
    add(`norms with a skip of [${shape}]`, { x, skip: random(shape, { seed: 4 }) }, (g, x, skip) =>
      [
        g.SkipLayerNormalization(x, skip, gamma, { domain, outputs: 4 }),
        g.SkipLayerNormalization(x, skip, gamma, beta, bias, { domain, epsilon: 0.1, outputs: 4 }),
        g.SkipSimplifiedLayerNormalization(x, skip, gamma, { domain, outputs: 4 }),
        g.SkipSimplifiedLayerNormalization(x, skip, gamma, bias, { domain, outputs: 4 }),
      ].flatMap(([output, , , sum]) => [output, sum]),
    );
  }

  const ids = (high) => random([2, 19], { dtype: 'int32', low: 0, high });
  const mask = value(
    'int32',
    [2, 19],
    Array.from({ length: 38 }, (_, i) => i < 30),
  );
  add(
    'EmbedLayerNormalization',
    { words: ids(50), segments: ids(2), mask, positions: ids(30) },
    (g, words, segments, mask, positions) => {
      const tables = [50, 30, 2].map((rows) => random([rows, WIDTH]));
      return [
        g.EmbedLayerNormalization(words, segments, ...tables, gamma, beta, mask, {
          domain,
          outputs: 3,
        }),
        g.EmbedLayerNormalization(words, '', tables[0], tables[1], '', gamma, beta, '', positions, {
          domain,
          epsilon: 0.1,
          outputs: 3,
        }),
      ].flatMap(([output, lengths, sum]) => [output, [lengths, { dtype: 'int32' }], sum]);
    },
  );

  for (const [attributes, a, b] of [
    [{ alpha: 0.5 }, [3, 19, 70], [70, 37]],
    [{ transA: 1, transB: 1 }, [3, 70, 19], [3, 37, 70]],
    [{ transBatchA: 1, transBatchB: 1, transB: 1 }, [19, 2, 3, 70], [37, 2, 3, 70]],
    [{ transBatchA: 1, transA: 1 }, [70, 3, 19], [3, 70, 37]],
  ]) {
    add(`FusedMatMul with ${Object.keys(attributes)}`, { a: random(a), b: random(b) }, (g, a, b) =>
      g.FusedMatMul(a, b, { domain, ...attributes }),
    );
  }
};
