// What it means to agree with ONNX Runtime. Each check prints what it measured.

const { maxDifference, relativeError } = require('../support/values.cjs');
const { argmax, perform } = require('./tasks.cjs');

const TOLERANCE = 1e-4;
const ERROR_RATIO = 1.2;

function report(measurement) {
  process.stderr.write(`${expect.getState().currentTestName}: ${measurement}\n`);
}

/** Takes lists of arrays. */
function rootMeanSquareError(actual, expected) {
  let [sum, count] = [0, 0];
  expected.forEach((array, index) => {
    expect(actual[index].length).toBe(array.length);
    array.forEach((element, i) => (sum += (actual[index][i] - element) ** 2));
    count += array.length;
  });
  return Math.sqrt(sum / count);
}

/** Gives Fourlane's result, then ONNX Runtime's. */
const onBoth = (task, options) =>
  Promise.all(['fourlane', 'ort'].map((runtime) => perform(runtime, task, options)));

const dataOf = (values) => values.map(({ data }) => data);

/** For float32: each array is within 1e-4 of its largest value. */
function expectClose(ours, theirs) {
  expect(ours.length).toBe(theirs.length);
  const error = Math.max(...theirs.map((array, i) => relativeError(ours[i], array)));
  report(`differs by ${error.toExponential(1)} of the largest value`);
  expect(error).toBeLessThan(TOLERANCE);
}

/** For a quantised model: it is hardly further from the float32 model than on ONNX Runtime. */
function expectAsAccurate(ours, theirs, exact) {
  const ratio = rootMeanSquareError(ours, exact) / rootMeanSquareError(theirs, exact);
  report(`${ratio.toFixed(3)} times ONNX Runtime's error`);
  expect(ratio).toBeLessThanOrEqual(ERROR_RATIO);
}

/**
 * Each step picks ONNX Runtime's token, or one that it scores almost the same: within what two
 * logits may be off by. For a quantised model, that is ONNX Runtime's own distance from `exact`.
 */
function expectSameTokens(ours, theirs, exact) {
  const others = theirs.flatMap((logits, step) => {
    const [mine, best] = [argmax(ours[step]), argmax(logits)];
    const noise = exact ? maxDifference(logits, exact[step]) : TOLERANCE * Math.abs(logits[best]);
    return mine === best ? [] : [{ step, isNearTie: logits[best] - logits[mine] <= 2 * noise }];
  });
  report(`${theirs.length - others.length} of ${theirs.length} tokens equal`);
  expect(others.filter(({ isNearTie }) => !isNearTie)).toEqual([]);
}

module.exports = { dataOf, expectAsAccurate, expectClose, expectSameTokens, onBoth, report };
