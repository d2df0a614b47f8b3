const { inspect } = require('node:util');

const fl = require('../support/fourlane.cjs');

test.each([
  [() => fl.tensor(0.1), 'Tensor(float32 []) 0.1'],
  [() => fl.tensor([NaN, -0, 1e-7]), 'Tensor(float32 [3]) [ NaN,   -0, 1e-7]'],
  [() => fl.tensor([0.1], { dtype: 'float16' }), 'Tensor(float16 [1]) [0.09998]'],
  [() => fl.tensor([true, false]), 'Tensor(bool [2]) [ true, false]'],
  [() => fl.tensor(2n ** 62n + 1n), 'Tensor(int64 []) 4611686018427387905'],
  [() => fl.zeros([0, 2]), 'Tensor(float32 [0,2])'],
  [
    () =>
      fl
        .tensor([
          [1, 20],
          [3, 4],
        ])
        .transpose(),
    'Tensor(float32 [2,2])\n[[ 1,  3],\n [20,  4]]',
  ],
  [() => fl.ones([2, 1, 2]), 'Tensor(float32 [2,1,2])\n[[[1, 1]],\n\n [[1, 1]]]'],
  [
    () => fl.arange(2000, { dtype: 'int32' }).flip(),
    'Tensor(int32 [2000]) [1999, 1998, 1997, ...,    2,    1,    0]',
  ],
])('%s', (make, text) => {
  expect(inspect(make())).toBe(text);
  expect(String(make())).toBe(text);
});

test('long rows wrap at 80 columns', () => {
  const widths = String(fl.arange(100))
    .split('\n')
    .map((line) => line.length);
  expect(Math.max(...widths)).toBe(80);
});

test('a disposed or traced tensor shows no values', () => {
  const x = fl.ones(2);
  expect(fl.compile(String)(x)).toBe('Tensor(float32 [2])');
  x.dispose();
  expect(String(x)).toBe('Tensor(float32 [2], disposed)');
});
