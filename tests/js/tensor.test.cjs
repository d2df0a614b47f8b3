const { runInNewContext } = require('node:vm');

const { fourlaneError } = require('../support/expectations.cjs');
const fl = require('../support/fourlane.cjs');

test('JSON.stringify gives the dtype, shape and values', () => {
  expect(JSON.stringify(fl.tensor([[2n ** 60n]]))).toBe(
    '{"dtype":"int64","shape":[1,1],"data":["1152921504606846976"]}',
  );
});

describe('making a tensor', () => {
  test.each([
    [3, 'float32', []],
    [
      [
        [1, 2],
        [3, 4],
      ],
      'float32',
      [2, 2],
    ],
    [[true, false], 'bool', [2]],
    [[2n ** 60n + 1n], 'int64', [1]],
    [[[], []], 'float32', [2, 0]],
  ])('from %p gives %s %p', (values, dtype, shape) => {
    const x = fl.tensor(values);
    expect([x.dtype, x.shape, x.toArray()]).toEqual([dtype, shape, values]);
  });

  test('takes typed arrays from another realm, at an offset, or as a Buffer', () => {
    expect(fl.tensor(runInNewContext('new Int16Array([1, -2, 3]).subarray(1)'))).toMatchObject({
      dtype: 'int16',
    });
    expect(
      fl.tensor(new Float64Array([0, 0.1, 0.2]).subarray(1), { shape: [2, 1] }).toArray(),
    ).toEqual([[0.1], [0.2]]);
    expect(fl.tensor(Buffer.from('ab')).toArray()).toEqual([97, 98]);
    expect(fl.tensor(Int32Array.of(5, -6), { dtype: 'int64' }).toArray()).toEqual([5n, -6n]);
  });

  test('copies both ways', () => {
    const source = Float32Array.of(1, 2);
    const x = fl.tensor(source);
    source[0] = 9;
    x.data()[1] = 9;
    expect(x.toArray()).toEqual([1, 2]);
    expect(Object.isFrozen(x.shape)).toBe(true);
  });

  test('rounds numbers to 16-bit floats, and takes a Uint16Array as bits', () => {
    expect(fl.tensor([0.1, -65504, 1e5, 2 ** -24, NaN], { dtype: 'float16' }).toArray()).toEqual([
      0.0999755859375,
      -65504,
      Infinity,
      2 ** -24,
      NaN,
    ]);
    expect(fl.tensor([3.14159], { dtype: 'bfloat16' }).toArray()).toEqual([3.140625]);
    expect(fl.tensor(Uint16Array.of(0x3c00), { dtype: 'float16' }).item()).toBe(1);
  });

  test.each([
    [() => fl.tensor([[1, 2], [3]]), 'shape_mismatch', /ragged/],
    [() => fl.tensor([1, 2, 3], { shape: [2, 2] }), 'shape_mismatch', /needs 4 values, not 3/],
    [() => fl.tensor(['1']), 'invalid_argument', /found String/],
    [() => fl.tensor([1], { dtype: 'float' }), 'invalid_argument', /unknown dtype "float"/],
    [() => fl.tensor([300], { dtype: 'uint8' }), 'invalid_argument', /300 does not fit in uint8/],
    [() => fl.tensor([NaN], { dtype: 'int64' }), 'invalid_argument', /NaN does not fit/],
    [() => fl.tensor([1], { shape: [-1] }), 'invalid_argument', /not negative/],
    [() => fl.tensor([1, 2], [2, 1]), 'invalid_argument', /\{ shape, dtype \}, not Array/],
    [() => fl.tensor([1], 'int32'), 'invalid_argument', /not String/],
    [() => fl.ones([2, 2]).sum(1, { keepDims: true }), 'invalid_argument', /is keepdims/],
    [() => fl.ones([2, 2]).matmul(fl.eye(2), false, true), 'invalid_argument', /swapAxes/],
  ])('refuses %s', (make, code, message) => {
    expect(make).toThrow(fourlaneError(code, message));
  });
});

test('data() reads a view in row-major order', () => {
  expect([
    ...fl
      .tensor([
        [1, 2, 3],
        [4, 5, 6],
      ])
      .transpose()
      .slice([1])
      .data(),
  ]).toEqual([2, 5, 3, 6]);
});

test('item() needs one element', () => {
  expect(fl.tensor([[7]]).item()).toBe(7);
  expect(() => fl.tensor([1, 2]).item()).toThrow(fourlaneError('shape_mismatch', /\[2\]/));
});
