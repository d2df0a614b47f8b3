// The exports in fixtures/transformers, with their inputs and PyTorch's output.

const { readdirSync, readFileSync } = require('node:fs');
const { join } = require('node:path');

const expected = require('../fixtures/transformers/expected.json');
const { mapValues, value } = require('./values.cjs');

const FOLDER = join(__dirname, '../fixtures/transformers');
const toValue = ({ dtype, shape, values }) => value(dtype, shape, values);

const TRANSFORMERS = readdirSync(FOLDER)
  .filter((name) => name.endsWith('.onnx'))
  .map((name) => {
    const [architecture] = name.split('-');
    const { inputs, output } = expected[architecture];
    const path = join(FOLDER, name);
    return {
      name,
      architecture,
      path,
      bytes: readFileSync(path),
      inputs: mapValues(inputs, toValue),
      outputs: { output: toValue(output) },
    };
  });

module.exports = { TRANSFORMERS };
