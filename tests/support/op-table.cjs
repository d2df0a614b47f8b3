// The table of eager calls that tests/fixtures/ops writes, and the ways to run one of its cases.
// Tensors here are plain: { dtype, shape, elements }.

const { cases, tensors } = require('../fixtures/ops/cases.json');
const { mapValues, sizeOf } = require('./values.cjs');

const TENSORS = tensors.map((text) => {
  const [dtype, shape, values] = text.split('|');
  return {
    dtype,
    shape: shape ? shape.split(',').map(Number) : [],
    elements: values ? values.split(' ').map(dtype.endsWith('int64') ? BigInt : Number) : [],
  };
});

const describeTensor = ({ dtype, shape }) => `${dtype}[${shape}]`;

/** The case with `dtype` in the place of float64. */
function variant(row, dtype) {
  const look = (positions) =>
    positions?.map((at) => {
      const found = TENSORS[at];
      return found?.dtype === 'float64' ? { ...found, dtype } : found;
    });
  const inputs = look(row.inputs);
  const args = JSON.stringify(row.args, (_, item) =>
    item?.input === undefined ? item : describeTensor(inputs[item.input]),
  );
  return {
    ...row,
    name: `${row.op}(${args.slice(1, -1).replaceAll('"', '')})`,
    dtype,
    inputs,
    outputs: look(row.outputs),
    after: look(row.after) ?? inputs,
    gradients: look(row.gradients),
  };
}

const CASES = cases.flatMap((row) =>
  ['float64', ...(row.narrow ?? [])].map((dtype) => variant(row, dtype)),
);

const isFloating = ({ dtype }) => dtype.includes('float');

/** What can be done with cases on one instance of the package. */
function runnerFor(fl) {
  const make = ({ dtype, shape, elements }) => fl.tensor(elements, { dtype, shape });

  const read = (x) => ({
    dtype: x.dtype,
    shape: [...x.shape],
    elements: x.dtype.endsWith('float16') ? [x.toArray()].flat(8) : [...x.data()],
  });

  /** Gives the list of the outputs. */
  function call({ op, args }, inputs) {
    const decode = (item) => {
      if (Array.isArray(item)) return item.map(decode);
      if (item === null || typeof item !== 'object') return item;
      if ('input' in item) return inputs[item.input];
      if ('number' in item) return Number(item.number);
      return 'view' in item ? fl[item.view](...decode(item.args)) : mapValues(item, decode);
    };
    return fl.tensorsOf(fl[op](...decode(args)));
  }

  /** The sum of the floating tensors, each times the weights of table.py. */
  function weightedSum(list) {
    const terms = list.map((x, position) => {
      if (!isFloating(x)) return 0;
      const weights = Float64Array.from(
        { length: sizeOf(x.shape) },
        (_, i) => (((i * 7 + position * 3) % 11) - 4.5) / 4,
      );
      return x.mul(fl.tensor(weights, { shape: x.shape })).sum();
    });
    return terms.reduce((total, term) => fl.add(total, term));
  }

  const loss = (item, inputs) => weightedSum(call(item, inputs));

  /** Those of `list`, which has an entry for each input, that have a gradient. */
  const watched = (item, list) => list.filter((_, i) => item.gradients[i]);

  /** The gradients of `objective(item, inputs)` for the watched inputs. */
  function gradients(item, inputs, objective = loss) {
    return fl.grad((parameters) => {
      const rest = [...parameters];
      return objective(
        item,
        inputs.map((x, i) => (item.gradients[i] ? rest.shift() : x)),
      );
    })(watched(item, inputs));
  }

  return { call, gradients, loss, make, read, watched, weightedSum };
}

/** The 16-bit types get one unit in the last place. */
const VALUES = { float64: 1e-14, float32: 2e-6, float16: 2 ** -10, bfloat16: 2 ** -7 };
/** The table has ten digits of a gradient. In 16 bits, each step of a rule rounds. */
const GRADIENTS = { float64: 1e-9, float32: 1e-5, float16: 2 ** -7, bfloat16: 2 ** -4 };

const LARGEST = { float16: 65504, bfloat16: 3.39e38, float32: 3.4028235e38 };

/**
 * Describes how two lists of plain tensors differ, if they do. Floats may be off by their dtype's
 * tolerance, as a share of the expected value or of 1, and may overflow where their dtype must.
 */
function difference(actual, expected, tolerances) {
  const [found, wanted] = [actual, expected].map((list) => list.map(describeTensor).join(' '));
  if (found !== wanted) return `${found} should be ${wanted}`;
  for (const [position, { dtype, elements }] of expected.entries()) {
    const at = elements.findIndex((b, i) => {
      const a = actual[position].elements[i];
      if (a === b || Object.is(a, b)) return false;
      if (Math.abs(Number(b)) > LARGEST[dtype]) return a !== b * Infinity;
      return !(
        Number.isFinite(b) && Math.abs(a - b) <= tolerances[dtype] * Math.max(Math.abs(b), 1)
      );
    });
    if (at >= 0)
      return `tensor ${position} has ${actual[position].elements[at]} at ${at}, not ${elements[at]}`;
  }
  return undefined;
}

/** Makes one test per op, which lists each of its cases for which `check` gives or throws a problem. */
function testEachOp(items, check) {
  test.each([...new Set(items.map(({ op }) => op))])('%s', (name) => {
    const problems = items.flatMap((item) => {
      if (item.op !== name) return [];
      try {
        const problem = check(item);
        return problem === undefined ? [] : `${item.name}: ${problem}`;
      } catch (error) {
        return `${item.name}: ${error}`;
      }
    });
    expect(problems).toEqual([]);
  });
}

module.exports = { CASES, difference, GRADIENTS, runnerFor, testEachOp, VALUES };
