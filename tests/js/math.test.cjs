// The bounds that kernels/math.h and kernels/elementary.h state, on this host's wasm build.

const fl = require('../support/fourlane.cjs');
const { seeded } = require('../support/values.cjs');

const { abs, exp, floor, fround, log1p, log2, max } = Math;

/** The all-positive series, which loses nothing to cancellation. */
function erf(x) {
  if (!(abs(x) < 6)) return Math.sign(x);
  let sum = 0;
  for (let term = x, n = 1; sum + term !== sum; n += 2, term *= (2 * x * x) / n) sum += term;
  return (2 / Math.sqrt(Math.PI)) * exp(-x * x) * sum;
}

const sigmoid = (x) => exp(Math.min(x, 0)) / (1 + exp(-abs(x)));
const softplus = (x) => max(x, 0) + log1p(exp(-abs(x)));

/** JavaScript's own gives NaN for some powers of 1 and -1, which C does not. */
const pow = (x, y) => (x === 1 || (x === -1 && abs(y) === Infinity) ? 1 : x ** y);

const ELEMENTARY = [
  ...'expm1 log1p log2 log10 sin cos tan asin acos atan sinh cosh asinh acosh atanh'
    .split(' ')
    .map((name) => [name, 6, Math[name]]),
  ['softplus', 6, softplus],
];

const FLOAT32 = { round: fround, digits: 23, lowest: -126 };
const FLOAT64 = { round: (x) => x, digits: 52, lowest: -1022 };

/** The largest error in units of the last place, and the arguments that give it. */
function worstOf(name, reference, operands, { round, digits, lowest }) {
  const flushedBelow = name === 'sigmoid' ? 2 ** (lowest + 1) : 0;
  const [xs, ys = xs] = operands;
  let worst = { error: 0 };
  fl.scope(() => fl[name](...operands.map((x) => fl.tensor(x))).data()).forEach((actual, i) => {
    const exact = reference(xs[i], ys[i]);
    if (Object.is(actual + 0, round(exact) + 0) || (actual === 0 && exact < flushedBelow)) return;
    const error = abs(actual - exact) / 2 ** (max(floor(log2(abs(exact))), lowest) - digits);
    if (!(error <= worst.error))
      worst = { error: error || Infinity, x: xs[i], y: ys[i], actual, exact };
  });
  return worst;
}

function expectWithin(bound, worst) {
  expect(worst.error > bound ? worst : undefined).toBeUndefined();
}

const next = seeded(1);
const draws = (length, draw) => Array.from({ length }, draw);
const signed = (x) => (next() < 0.5 ? -x : x);

/** Where a formula changes or cancels: beside 1, powers of ten and multiples of pi / 2. */
function delicate({ digits }) {
  const centres = [
    0.5,
    1,
    2,
    10,
    20,
    40,
    100,
    1000,
    1e9,
    ...draws(5300, (_, i) => (i * Math.PI) / 2),
  ];
  return [
    ...[0, -0, Infinity, -Infinity, NaN],
    ...centres.flatMap((x) => [-2, -1, 0, 1, 2].map((ulps) => signed(x + x * ulps * 2 ** -digits))),
    ...draws(5000, () => signed(1 + signed(2 ** (-digits * next())))),
  ];
}

describe('float32', () => {
  const STEP = 8209;
  const sweep = new Float32Array(
    Uint32Array.from({ length: 2 ** 32 / STEP }, (_, i) => i * STEP).buffer,
  );
  const inputs = Float32Array.from([...sweep, ...delicate(FLOAT32)]);

  test.each([
    ['exp', 2, exp],
    ['log', 2, Math.log],
    ['tanh', 4, Math.tanh],
    ['erf', 8, erf],
    ['sigmoid', 4, sigmoid],
    ...ELEMENTARY,
  ])('%s is within %d ULP over the whole range', (name, bound, reference) => {
    expectWithin(bound, worstOf(name, reference, [inputs], FLOAT32));
  });

  test.each([
    ['atan2', Math.atan2],
    ['pow', pow],
  ])('%s is within 6 ULP', (name, reference) => {
    const others = inputs.map(
      (_, i) =>
        [
          inputs[floor(next() * inputs.length)],
          signed(2 ** (12 * next() - 6)),
          signed(floor(9 * next())),
        ][i % 3],
    );
    expectWithin(6, worstOf(name, reference, [inputs, others], FLOAT32));
  });
});

describe('float64', () => {
  const inputs = Float64Array.from([
    ...draws(30_000, () => signed(2 ** (2098 * next() - 1074) * (1 + next() / 7))),
    ...draws(60_000, () => signed(2 ** (20 * next() - 10))),
    ...draws(10_000, () => signed(700 + 50 * next())),
    ...delicate(FLOAT64),
  ]);

  // JavaScript's functions are themselves off by up to 2 ULP, which these bounds include.
  test.each([
    ['exp', 3, exp],
    ['log', 3, Math.log],
    ['tanh', 6, Math.tanh],
    ['sigmoid', 6, sigmoid],
    ...ELEMENTARY,
  ])("%s is within %d ULP of JavaScript's", (name, bound, reference) => {
    expectWithin(bound, worstOf(name, reference, [inputs], FLOAT64));
  });

  test("pow is within 2 ULP of JavaScript's", () => {
    const others = inputs.map((_, i) =>
      signed([17 * next(), floor(20 * next()), 2 ** (20 * next() - 10)][i % 3]),
    );
    expectWithin(2, worstOf('pow', pow, [inputs, others], FLOAT64));
  });

  test('pow is exact where the power is a whole number', () => {
    const cases = draws(3000, (_, i) => i + 2).flatMap((root) =>
      draws(15, (_, i) => i + 1)
        .map((n) => [root, n, Number(BigInt(root) ** BigInt(n))])
        .filter(([, , power]) => Number.isSafeInteger(power))
        .flatMap(([root, n, power]) => [
          [root, n, power],
          [root * root, n / 2, power],
        ]),
    );
    const column = (i) => Float64Array.from(cases, (item) => item[i]);
    expect(
      fl.scope(() =>
        fl
          .tensor(column(0))
          .pow(fl.tensor(column(1)))
          .data(),
      ),
    ).toEqual(column(2));
  });

  /** The series of erf and the factor exp(x^2), in integers with 400 bits after the point. */
  function exactErf(x) {
    const one = 1n << 400n;
    const fixed = BigInt(x * 2 ** 400);
    const square = (fixed * fixed) / one;
    let [series, growth] = [0n, 0n];
    for (let term = fixed, n = 3n; term !== 0n; term = (2n * term * square) / one / n, n += 2n)
      series += term;
    for (let term = one, n = 1n; term !== 0n; term = (term * square) / one / n, n++) growth += term;
    const twoOverRootPi = (1128379167095512573896158903121545n * one) / 10n ** 33n;
    return Number((series * twoOverRootPi) / growth) / 2 ** 400;
  }

  test('erf is within 2 ULP', () => {
    const values = Float64Array.from([
      ...[0, Infinity, -Infinity, NaN, 1e300, 1, 30],
      ...draws(1500, () => signed(7 * next())),
      ...draws(500, () => signed(2 ** (-40 * next()))),
    ]);
    const reference = (x) => (abs(x) < 7 ? exactErf(x) : Math.sign(x));
    expectWithin(2, worstOf('erf', reference, [values], FLOAT64));
  });
});

test('logarithms are exact at powers of their base', () => {
  for (const dtype of ['float32', 'float64']) {
    const exponents = draws(21, (_, i) => i - 10);
    const powers = (base) =>
      fl.tensor(
        exponents.map((n) => (base === 2 ? 2 ** n : Number(`1e${n}`))),
        { dtype },
      );
    expect(powers(2).log2().toArray()).toEqual(exponents);
    expect(powers(10).log10().toArray()).toEqual(exponents);
  }
});

test('GELU vanishes far below zero', () => {
  expect(fl.tensor([-7, -1e4, -3e38]).gelu().abs().toArray()).toEqual([0, 0, 0]);
});
