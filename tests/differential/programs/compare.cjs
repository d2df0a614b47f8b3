// Checks each step of random programs against its scalar reference. The reference is fed the results
// that the same build gave before, so errors do not add up, and most steps must be exact.

const { replayNatively } = require('../../parity/native.cjs');
const { archiveOf, fl, record } = require('../../parity/recorder.cjs');
const { fromTensor, toTensor } = require('../../support/runners.cjs');
const { convert, decode, roundTo } = require('../dtypes.cjs');
const { eachOrError, isIdentical, onBuild, onTargets, typeOf } = require('../targets.cjs');
const { forEachIndex, Program } = require('./program.cjs');

const KINDS = ['elementwise', 'moving', 'lines', 'products'].flatMap((family) =>
  require(`./${family}.cjs`),
);

function programFor(seed) {
  const program = new Program(seed);
  for (let left = program.dice.int(2, 8); left > 0; left--) program.dice.pick(...KINDS)(program);
  return { name: `seed${seed}`, steps: program.steps };
}

function tensorsOf({ steps }) {
  const tensors = [];
  for (const { value, call, operands } of steps)
    tensors.push(value ? toTensor(fl, value) : call(...operands.map(({ id }) => tensors[id])));
  return tensors;
}

const runInWasm = (options, programs) =>
  onBuild(fl, options, () =>
    eachOrError(programs, (some) =>
      some.map((it) => fl.scope(() => tensorsOf(it).map(fromTensor))),
    ),
  );

function replay(command, threads, programs) {
  const archive = archiveOf(programs, (program, store) => record(() => tensorsOf(program), store));
  const { tensors, metadata } = fl.decodeSafetensors(replayNatively(command, threads, archive));
  return programs.map(({ steps }, index) =>
    index in metadata
      ? new Error(metadata[index])
      : steps.map(({ id }) => fromTensor(tensors[`${index}.${id}`])),
  );
}

const runNatively = (command, threads, programs) =>
  onBuild(fl, { build: 'simd128', threads: 1 }, () =>
    eachOrError(programs, (some) => fl.scope(() => replay(command, threads, some))),
  );

function operandOf(value) {
  const [{ shape }, elements] = [value, decode(value)];
  function at(index) {
    let position = 0;
    for (let axis = 0, skipped = index.length - shape.length; axis < shape.length; axis++)
      position = position * shape[axis] + (shape[axis] === 1 ? 0 : index[axis + skipped]);
    return elements[position];
  }
  return { shape, elements, at };
}

/** An inexact element may be off by 16 roundings of float32 or 256 of float64, and may underflow. */
function isRight(dtype, actual, expected) {
  if (typeof expected !== 'object') {
    const exact = convert(dtype, expected);
    return actual === exact || Object.is(actual, exact);
  }
  const { value, scale } = expected;
  if (!Number.isFinite(value)) return Object.is(actual, value);
  const slack =
    dtype === 'float64' ? (scale || 0) * 2 ** -45 + 1e-305 : (scale || 0) * 2 ** -20 + 1e-37;
  return actual >= roundTo(dtype, value - slack) && actual <= roundTo(dtype, value + slack);
}

function problemOf(step, results, counts) {
  const result = results[step.id];
  if (typeOf(result) !== typeOf(step)) return `gives ${typeOf(result)}`;
  if (step.value) return isIdentical(result, step.value) ? undefined : 'has changed';
  const operands = step.operands.map(({ id }) => operandOf(results[id]));
  if (step.accepts?.(...operands) === false) return void counts.add('steps without a reference');
  counts.add('steps checked by their reference');
  const [elements, reference] = [decode(result), step.reference(...operands)];
  let problem;
  forEachIndex(step.shape, (index, position) => {
    const expected = reference(index);
    if (!isRight(step.dtype, elements[position], expected))
      problem ??= `has ${elements[position]} at [${index}], not ${expected.value ?? expected}`;
  });
  return problem;
}

/** A step whose operands and result have the bits of SIMD128's has been checked already. */
function firstProblem({ steps }, results, checked, counts) {
  const isKnown = results.map((it, id) => checked && isIdentical(it, checked[id]));
  for (const step of steps) {
    if ([step, ...step.operands].every(({ id }) => isKnown[id])) continue;
    const problem = problemOf(step, results, counts);
    if (problem) return `step ${step.id} ${problem}`;
  }
  return undefined;
}

function describe({ steps }) {
  const line = (step) =>
    `  ${step.id}: ${typeOf(step)} = ${step.name} (${step.operands.map(({ id }) => id)})`;
  return steps.map(line).join('\n');
}

/** Gives a description of the failure for each seed, or undefined. */
async function comparePrograms(seeds, counts) {
  const programs = seeds.map(programFor);
  const problems = await onTargets(programs, { runInWasm, runNatively }, (index, results, first) =>
    firstProblem(programs[index], results, first, counts),
  );
  return problems.map((problem, index) => problem && `${problem}\n${describe(programs[index])}`);
}

module.exports = { comparePrograms };
