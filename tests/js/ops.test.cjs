// What the table of op-table.test.cjs cannot say: methods, scalars, long sums and errors.

const { fourlaneError } = require('../support/expectations.cjs');
const fl = require('../support/fourlane.cjs');
const { CASES } = require('../support/op-table.cjs');

test('every op is also a method', () => {
  const x = fl.tensor([
    [1, 2],
    [3, 4],
  ]);
  expect(x.matmul(x).add(1).sum(0, { keepdims: true }).toArray()).toEqual([[24, 34]]);
  expect(x.concat(x.neg(), 1).shape).toEqual([2, 4]);
  const onTensors = CASES.filter(({ op, args }) => args[0].input === 0 && !op.endsWith('Like'));
  expect(onTensors.filter(({ op }) => typeof x[op] !== 'function')).toEqual([]);
});

test('bigint and boolean scalars are exact', () => {
  expect(
    fl
      .tensor([1n])
      .add(2n ** 62n + 1n)
      .toArray(),
  ).toEqual([2n ** 62n + 2n]);
  expect(fl.tensor([true, false]).eq(false).toArray()).toEqual([false, true]);
  expect(fl.tensor([true, false]).where(1, 0.5).toArray()).toEqual([1, 0.5]);
});

test('integer division never traps', () => {
  const x = fl.tensor([-(2 ** 31), 7, -7], { dtype: 'int32' });
  expect(x.truncDiv(fl.tensor([-1, 0, 2], { dtype: 'int32' })).toArray()).toEqual([
    -(2 ** 31),
    0,
    -3,
  ]);
});

test('a long float32 sum keeps its accuracy, along either axis', () => {
  const tenth = Math.fround(0.1);
  const x = fl.tensor(new Float32Array(4e6).fill(tenth), { shape: [2e6, 2] });
  expect(x.sum().item() / (4e6 * tenth)).toBeCloseTo(1, 5);
  expect(x.sum(0).toArray()[1] / (2e6 * tenth)).toBeCloseTo(1, 5);
});

describe('a bad call is a clear error, and the next one works', () => {
  const zeros = (...shape) => fl.tensor(0).expand(shape);
  test.each([
    [
      () => zeros(2, 3).matmul(zeros(4, 5)),
      'shape_mismatch',
      /^matmul: inner sizes differ: \[2,3\] x \[4,5\]$/,
    ],
    [
      () => zeros(2, 3).add(zeros(2)),
      'shape_mismatch',
      /^add: shapes do not broadcast: \[2,3\] and \[2\]$/,
    ],
    [() => zeros(6).reshape([4, -1]), 'shape_mismatch', /cannot reshape \[6\] to \[4,-1\]/],
    [() => zeros(6).reshape(2, 3), 'invalid_argument', /whole numbers, not Number/],
    [() => zeros(6).sum(1), 'invalid_argument', /axis 1 is out of range for 1 axes/],
    [() => zeros(6).sum(0.5), 'invalid_argument', /whole numbers/],
    [() => zeros(2, 2).sum([0, -2]), 'invalid_argument', /repeated/],
    [() => zeros(6).softmax('last'), 'invalid_argument', /not String/],
    [() => zeros(0).max(), 'shape_mismatch', /empty/],
    [
      () => zeros(3).take([3]),
      'index_out_of_range',
      /index 3 is out of range for an axis of size 3/,
    ],
    [() => zeros(3).take(zeros(1)), 'dtype_mismatch', /indices must be integers, not float32/],
    [() => zeros(3).add([1, 2, 3]), 'invalid_argument', /expected a tensor, not Array/],
    [() => zeros(3).take([0.5]), 'dtype_mismatch', /whole numbers/],
    [
      () => zeros(3).flip(null),
      'invalid_argument',
      /^flip: axes must be a number or an array, not Null$/,
    ],
    [() => zeros(3).roll(1, { axis: 0 }), 'invalid_argument', /^roll: axes must be/],
    [() => zeros(3).pad(), 'invalid_argument', /^pad: widths must be/],
    [() => zeros(3).repeat(), 'invalid_argument', /^repeat: counts must be/],
    [() => zeros(3).split(), 'invalid_argument', /^split: parts must be/],
    [() => zeros(3).resize(), 'invalid_argument', /^resize: expected an array/],
    [() => zeros(2, 2).adaptiveAvgPool2d(), 'invalid_argument', /^adaptiveAvgPool2d: size must be/],
    [() => fl.grad(zeros(3)), 'invalid_argument', /^grad: expected a function/],
    [() => fl.valueAndGradOf(zeros(3)), 'invalid_argument', /expected a function, not Undefined/],
    [() => fl.checkpoint(), 'invalid_argument', /^checkpoint: expected a function/],
    [() => fl.customGradient({}), 'invalid_argument', /^customGradient: expected a function/],
    [() => zeros(3).add(), 'invalid_argument', /input 1 is missing/],
    [() => zeros(1, 1, 1, 1, 1, 1, 1, 1).unsqueeze(0), 'unsupported', /at most 8 axes/],
    [() => zeros(1e5, 1e5), 'out_of_memory', /over the limit/],
  ])('%s', (call, code, message) => {
    expect(call).toThrow(fourlaneError(code, message));
    expect(fl.tensor([1]).add(1).item()).toBe(2);
  });
});
