// Every op against NumPy and PyTorch, against finite differences, and compiled against eager.

const fl = require('../support/fourlane.cjs');
const {
  CASES,
  difference,
  GRADIENTS,
  runnerFor,
  testEachOp,
  VALUES,
} = require('../support/op-table.cjs');

const { call, gradients, loss, make, read, watched, weightedSum } = runnerFor(fl);

const DIFFERENTIABLE = CASES.filter((item) => item.gradients);
const SMOOTH = DIFFERENTIABLE.filter(({ smooth, dtype }) => smooth && dtype === 'float64');

const check = (items, compare) =>
  testEachOp(items, (item) => fl.scope(() => compare(item, item.inputs.map(make))));

/** Checks that the ops named in `refusals` give that error, and compares the cases of all others. */
function checkExcept(refusals, items, compare) {
  check(items, (item, inputs) => {
    if (!(item.op in refusals)) return compare(item, inputs);
    expect(() => compare(item, inputs)).toThrow(refusals[item.op]);
    return undefined;
  });
}

const NO_SECOND_ORDER = { maxPool1d: 'not supported', maxPool2d: 'not supported' };
const NO_TRACE = {
  argwhere: 'depends on the data',
  maskedSelect: 'depends on the data',
  nonzero: 'depends on the data',
  update_: 'take the step outside',
};

test('every deterministic op has a case', () => {
  const notOps = `FourlaneError Tensor tensor init internals info shutdown memory dispose keep scope loadModel
    compile customGradient checkpoint grad valueAndGrad valueAndGradOf mapTensors tensorsOf
    walk retraceOn clearCache listCache loadBytes quantize quantizedLinear QuantizedMatrix`;
  const random = 'Generator defaultGenerator seed rand randint randn randperm categorical dropout';
  const known = new Set([...`${notOps} ${random}`.split(/\s+/), ...CASES.map(({ op }) => op)]);
  const isForFiles = (name) => /Safetensors|Npy|ImageData/.test(name);
  expect(Object.keys(fl).filter((name) => !known.has(name) && !isForFiles(name))).toEqual([]);
});

describe('values, and what becomes of the inputs', () => {
  check(CASES, (item, inputs) =>
    difference(
      [...call(item, inputs), ...inputs].map(read),
      [...item.outputs, ...item.after],
      // What is not narrowed from float64 was rounded by NumPy, and must be rounded alike.
      item.dtype === 'float64' ? { ...VALUES, float16: 0, bfloat16: 0 } : VALUES,
    ),
  );
});

describe("gradients against PyTorch's", () => {
  check(DIFFERENTIABLE, (item, inputs) =>
    difference(gradients(item, inputs).map(read), watched(item, item.gradients), GRADIENTS),
  );
});

/** Compares the gradients of `objective` with its central differences. */
function againstDifferences(item, inputs, objective) {
  const STEP = 2 ** -20;
  const at = (moved, index, step) =>
    fl.scope(() => {
      const shifted = {
        ...moved,
        elements: moved.elements.with(index, moved.elements[index] + step),
      };
      return objective(item, item.inputs.with(moved.position, shifted).map(make)).item();
    });
  const numbered = item.inputs.map((input, position) => ({ ...input, position }));
  const slopes = watched(item, numbered).map((x) => ({
    ...x,
    elements: x.elements.map((_, i) => (at(x, i, STEP) - at(x, i, -STEP)) / (2 * STEP)),
  }));
  return difference(gradients(item, inputs, objective).map(read), slopes, { float64: 1e-6 });
}

describe('gradients against finite differences', () => {
  check(SMOOTH, (item, inputs) => againstDifferences(item, inputs, loss));
});

describe('second-order gradients against finite differences', () => {
  // Through the arctangent, the cotangent depends on the inputs too, even for a linear op.
  const curved = (item, inputs) => weightedSum(call(item, inputs).map((x) => x.atan()));
  const slope = (item, inputs) => weightedSum(gradients(item, inputs, curved));
  checkExcept(NO_SECOND_ORDER, SMOOTH, (item, inputs) => againstDifferences(item, inputs, slope));
});

/** The trace is made on other values than those that it then runs on. */
function againstEager(item, inputs, run, tolerances) {
  const compiled = fl.compile(run);
  const reversed = item.inputs.map((x) => make({ ...x, elements: x.elements.toReversed() }));
  const again = item.inputs.map(make);
  try {
    compiled(reversed);
    return difference(
      [...compiled(inputs), ...inputs].map(read),
      [...run(again), ...again].map(read),
      tolerances,
    );
  } finally {
    compiled.dispose();
  }
}

describe('compiled values against eager ones', () => {
  checkExcept(NO_TRACE, CASES, (item, inputs) =>
    againstEager(item, inputs, (list) => call(item, list), VALUES),
  );
});

describe('compiled gradients against eager ones', () => {
  checkExcept(NO_TRACE, DIFFERENTIABLE, (item, inputs) =>
    againstEager(item, inputs, (list) => gradients(item, list), GRADIENTS),
  );
});
