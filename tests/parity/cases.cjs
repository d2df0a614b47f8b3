// One table of small models. `npm test` checks each against ONNX Runtime, and the parity test
// runs each on every build. A case is { name, bytes, inputs, operations? }, where `operations`
// is what must remain after optimisation, views aside.

const { model } = require('../support/onnx.cjs');
const { mapValues } = require('../support/values.cjs');

const CASES = [];

/** Every size is declared variable, unless `fixed`, so that the passes meet symbolic shapes. */
function add(name, inputs, build, { opset, operations, functions, fixed = false } = {}) {
  const types = mapValues(inputs, ({ dtype, shape }) => ({
    dtype,
    shape: shape.map((size, axis) => (fixed || dtype === 'int64' ? size : `axis${axis}`)),
  }));
  CASES.push({ name, inputs, operations, bytes: model(types, build, opset, functions) });
}

for (const family of [
  'arithmetic',
  'shapes',
  'layers',
  'control',
  'convolutions',
  'quantized',
  'recurrent',
  'attention',
  'fused',
  'rewrites',
  'structure',
  'images',
  'assorted',
])
  require(`./cases/${family}.cjs`)(add);

module.exports = { CASES };
