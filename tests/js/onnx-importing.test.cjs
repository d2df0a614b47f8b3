// Functions, containers, recurrent layers and attention, where ONNX Runtime cannot be the oracle:
// what is refused, and forms that it lacks or rounds in its own way.

const { runElsewhere } = require('../support/elsewhere.cjs');
const { expectSameOutputs, fourlaneError } = require('../support/expectations.cjs');
const fl = require('../support/fourlane.cjs');
const { graph, localFunction, model } = require('../support/onnx.cjs');
const { runFourlane } = require('../support/runners.cjs');
const { ints, random, relativeError, scalar, value } = require('../support/values.cjs');

const domain = 'com.microsoft';
const FLOAT = { dtype: 'float32' };
const x = random([2, 3, 4]);

async function runBytes(bytes, inputs) {
  const loaded = await fl.loadModel(bytes);
  try {
    return Object.values(await runFourlane(fl, loaded, inputs));
  } finally {
    loaded.dispose();
  }
}

const run = (inputs, ...rest) => runBytes(model(inputs, ...rest), inputs);

afterEach(() => expect(fl.memory().liveBytes).toBe(0));

describe('functions', () => {
  const callFirst = (functions) =>
    run({ x }, (g, x) => g.F0(x, { domain: 'local' }), 18, functions);
  const chain = (length, calls) =>
    Array.from({ length }, (_, i) =>
      localFunction(`F${i}`, ['a'], (g, a) => {
        const next = () => g[`F${i + 1}`](a, { domain: 'local' });
        return i + 1 < length ? Array.from({ length: calls }, next)[0] : g.Identity(a);
      }),
    );

  test('follow their own opset', async () => {
    // Before opset 13, Softmax joins all the axes from the second on.
    const [actual] = await callFirst([
      localFunction('F0', ['a'], (g, a) => g.Softmax(a), { opset: 11 }),
    ]);
    const total = actual.data.slice(0, 12).reduce((a, b) => a + b);
    expect(total).toBeCloseTo(1, 5);
  });

  test('may nest deeply', async () => {
    expect(await callFirst(chain(39, 1))).toEqual([x]);
  });

  test.each([
    [
      'call themselves',
      [localFunction('F0', ['a'], (g, a) => g.F0(a, { domain: 'local' }))],
      /nested too deeply/,
    ],
    ['multiply without bound', chain(30, 2), /expand to over/],
    [
      'use an unknown operator',
      [localFunction('F0', ['a'], (g, a) => g.Ponder(a))],
      /not supported: Ponder/,
    ],
  ])('are refused if they %s', async (_, functions, message) => {
    await expect(callFirst(functions)).rejects.toEqual(fourlaneError('unsupported', message));
  });

  test("cannot read their caller's values", async () => {
    await expect(callFirst([localFunction('F0', ['a'], (g) => g.Neg('x'))])).rejects.toEqual(
      fourlaneError('invalid_model', /"x" is read before/),
    );
  });
});

describe('optionals', () => {
  const maybe = (g) =>
    g.If('flag', {
      then_branch: graph({}, (h) => h.Optional('x')),
      else_branch: graph({}, (h) => h.Optional({ type: { tensorType: { elemType: 1 } } })),
    });
  const on = (flag, build) => run({ x, flag: scalar(flag, 'bool') }, build);

  test.each([0, 1])('say whether they have a value: %d', async (flag) => {
    expect(await on(flag, (g) => g.OptionalHasElement(maybe(g)))).toEqual([scalar(flag, 'bool')]);
  });

  test('give their value, or an error', async () => {
    const get = (g) => g.OptionalGetElement(maybe(g));
    expect(await on(1, get)).toEqual([x]);
    await expect(on(0, get)).rejects.toEqual(fourlaneError('invalid_argument', /has no value/));
    await expect(on(0, (g) => g.Neg(maybe(g)))).rejects.toEqual(
      fourlaneError('invalid_model', /cannot be an optional/),
    );
  });
});

describe('recurrent layers', () => {
  const [steps, batch, features, width] = [30, 2, 40, 37];
  const input = random([steps, batch, features]);
  const attributes = { hidden_size: width, direction: 'bidirectional', outputs: 3 };
  const [weight, recurrent] = [features, width].map((size) =>
    random([2, 4 * width, size], { low: -0.3, high: 0.3 }),
  );

  test('take the batch first, and float64', async () => {
    const inputs = {
      input,
      state: random([2, batch, width]),
      lengths: value('int32', [2], [30, 11]),
    };
    const swapped = (g, name) => g.Transpose(name, { perm: [1, 0, 2] });
    const usual = await run(inputs, (g) =>
      g.LSTM('input', weight, recurrent, '', 'lengths', 'state', attributes),
    );
    const other = await run(inputs, (g) => {
      const wide = (name) => g.Cast(name, { to: 11 });
      const [all, ...last] = g.LSTM(
        wide(swapped(g, 'input')),
        wide(weight),
        wide(recurrent),
        '',
        'lengths',
        wide(swapped(g, 'state')),
        { layout: 1, ...attributes },
      );
      return [
        g.Transpose(all, { perm: [1, 2, 0, 3] }),
        ...last.map((name) => swapped(g, name)),
      ].map((name) => g.Cast(name, { to: 1 }));
    });
    expectSameOutputs(other, usual, 1e-5);
  });

  /** A layer with 8-bit weights in float32, and then as DynamicQuantizeLSTM. */
  function bothWays(g, dtype, low, columns) {
    const [w, r] = [features, width].map((size) =>
      random([2, size, 4 * width], { dtype, low, high: low + 200 }),
    );
    const scale = random([2, ...columns], { low: 0.002, high: 0.003 });
    const zero = random([2, ...columns], { dtype, low: low + 100, high: low + 101 });
    const bias = random([2, 8 * width]);
    const decoded = (values) => {
      const spread = (item) => ({ ...item, shape: [2, 1, columns[0] ?? 1] });
      const real = g.Mul(
        g.Sub(g.Cast(values, { to: 1 }), g.Cast(spread(zero), { to: 1 })),
        spread(scale),
      );
      return g.Transpose(real, { perm: [0, 2, 1] });
    };
    return [
      g.LSTM('input', decoded(w), decoded(r), bias, attributes)[0],
      g.DynamicQuantizeLSTM('input', w, r, bias, '', '', '', '', scale, zero, scale, zero, {
        domain,
        ...attributes,
      })[0],
    ];
  }

  test("with 8-bit weights are as close to float32 as ONNX Runtime's", async () => {
    const inputs = { input };
    const bytes = model(inputs, (g) => [
      ...bothWays(g, 'int8', -100, []),
      ...bothWays(g, 'uint8', 0, [4 * width]),
    ]);
    const theirs = Object.values(runElsewhere('ort', [{ inputs, bytes }])[0]);
    const ours = await runBytes(bytes, inputs);
    for (const exact of [0, 2]) {
      const error = (outputs) => relativeError(outputs[exact + 1].data, theirs[exact].data);
      expect(ours[exact + 1].shape).toEqual(theirs[exact].shape);
      expect(error(theirs)).toBeLessThan(0.05);
      expect(error(ours)).toBeLessThanOrEqual(1.2 * error(theirs));
    }
  });
});

test.each([
  [{ left_window_size: 5, is_causal: 1 }, 5, 0],
  [{ left_window_size: 5 }, 5, Infinity],
  [{ right_window_size: 3 }, Infinity, 3],
  [{ left_window_size: 0, right_window_size: 3 }, 0, 3],
])('Attention with %j sees what a mask of that band sees', async (attributes, left, right) => {
  const [count, past] = [37, 40];
  const inputs = { fresh: random([1, 2, count, 16]), past: random([1, 2, past, 16]) };
  const band = Array.from({ length: count * (past + count) }, (_, i) => {
    const behind = past + Math.floor(i / (past + count)) - (i % (past + count));
    return behind <= left && -behind <= right;
  });
  const attend = (mask, options) =>
    run(inputs, (g) => g.Attention('fresh', 'fresh', 'fresh', mask, 'past', 'past', options), 25);
  expectSameOutputs(
    await attend('', attributes),
    await attend(value('bool', [count, past + count], band), {}),
    1e-5,
  );
});

const int32 = (element) => value('int32', [1], [element]);
const ROW = random([1, 1, 8]);
const CACHE = random([1, 1, 3, 8]);
const grouped = (g, last, ...rest) =>
  g.GroupQueryAttention(ROW, ROW, ROW, CACHE, CACHE, int32(last), int32(4), ...rest);
const HEADS = { domain, num_heads: 1, kv_num_heads: 1 };
const lstm = (g, lengths, attributes) =>
  g.LSTM('x', random([1, 8, 4]), random([1, 8, 2]), '', lengths, attributes);
const summing = () => ({
  body: graph({ a: FLOAT, b: FLOAT }, (h, a, b) => h.Add(a, b)),
  num_scan_inputs: 2,
});

test.each([
  ['unsupported', /head_sink/, (g) => grouped(g, 3, '', '', '', '', random([1]), HEADS)],
  ['unsupported', /smooth_softmax/, (g) => grouped(g, 3, { ...HEADS, smooth_softmax: 1 })],
  ['invalid_model', /kv_num_heads/, (g) => grouped(g, 3, { ...HEADS, kv_num_heads: 0 })],
  ['index_out_of_range', /cannot follow the first 9/, (g) => grouped(g, 9, HEADS)],
  [
    'unsupported',
    /do_rotary/,
    (g) => g.Attention(ROW, random([8, 24]), { domain, num_heads: 1, do_rotary: 1 }),
  ],
  [
    'unsupported',
    /packed/,
    (g) => g.MultiHeadAttention(random([1, 1, 1, 3, 8]), { domain, num_heads: 1 }),
  ],
  ['unsupported', /"Swish"/, (g) => lstm(g, '', { activations: ['Swish', 'Tanh', 'Tanh'] })],
  [
    'invalid_argument',
    /length of 3 does not fit 2 steps/,
    (g) => lstm(g, value('int32', [3], [1, 3, 2]), {}),
  ],
  ['index_out_of_range', /Scan node/, (g) => g.Scan('x', random([3, 3, 4]), summing())],
  [
    'shape_mismatch',
    /SplitToSequence node/,
    (g) => g.SequenceAt(g.SplitToSequence('x', ints(1, 1), { axis: 1 }), scalar(0, 'int64')),
  ],
  [
    'invalid_argument',
    /empty sequence/,
    (g) => g.ConcatFromSequence(g.SequenceEmpty(), { axis: 0 }),
  ],
  [
    'index_out_of_range',
    /for 0 items/,
    (g) => g.SequenceLength(g.SequenceErase(g.SequenceEmpty())),
  ],
])('a node fails with %s: %s', async (code, message, build) => {
  await expect(run({ x }, build)).rejects.toEqual(fourlaneError(code, message));
});
