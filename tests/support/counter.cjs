const { graph, model } = require('./onnx.cjs');
const { scalar } = require('./values.cjs');

/** A model that adds 1 to x, `count` times. */
const COUNTER = model(
  { count: { dtype: 'int64', shape: [] }, x: { dtype: 'float32', shape: [] } },
  (g, count, x) => {
    const types = { i: { dtype: 'int64' }, going: { dtype: 'bool' }, state: { dtype: 'float32' } };
    const body = graph(types, (h, i, going, state) => [
      [going, types.going],
      h.Add(state, scalar(1)),
    ]);
    return g.Loop(count, '', x, { body, name: 'y' });
  },
);

module.exports = { COUNTER };
