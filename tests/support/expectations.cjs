const { relativeError } = require('./values.cjs');

/** The same dtypes and shapes; floats within `tolerance` of the largest value, and all else equal. */
function expectSameOutputs(actual, expected, tolerance) {
  expect(Object.keys(actual).sort()).toEqual(Object.keys(expected).sort());
  for (const [name, { dtype, shape, data }] of Object.entries(expected)) {
    expect([actual[name].dtype, ...actual[name].shape]).toEqual([dtype, ...shape]);
    expect(relativeError(actual[name].data, data)).toBeLessThanOrEqual(
      dtype.startsWith('float') ? tolerance : 0,
    );
  }
}

const fourlaneError = (code, message) =>
  expect.objectContaining({ name: 'FourlaneError', code, message: expect.stringMatching(message) });

const VIEWS = ['sizes', 'reshape', 'transpose', 'slice', 'squeeze', 'unsqueeze', 'expand'];

/** The operations of a model that compute something. */
const workOf = (model) => model.operations.filter((name) => !VIEWS.includes(name));

module.exports = { expectSameOutputs, fourlaneError, workOf };
