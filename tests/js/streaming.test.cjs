const { COUNTER } = require('../support/counter.cjs');
const { fourlaneError } = require('../support/expectations.cjs');
const fl = require('../support/fourlane.cjs');
const { model } = require('../support/onnx.cjs');
const { value } = require('../support/values.cjs');

const PAIR = { dtype: 'float32', shape: [2] };
const LIST = { dtype: 'float32', sequence: true };

/** next = 2 * state + x, so the order of the calls shows. It fails if `pick` is out of range. */
const RECURRENT = model(
  { x: PAIR, state: PAIR, pick: { dtype: 'int64', shape: [] } },
  (g, x, state, pick) => {
    const next = g.Add(g.Mul(state, value('float32', [], [2])), x, { name: 'next' });
    return [next, g.Gather(next, pick, { name: 'y' })];
  },
);
const FEEDBACK = { state: 'next' };
const inputsOf = (x, pick = 0n) => ({ x: fl.tensor([x, 0]), pick: fl.tensor(pick) });

describe.each([false, true])('with worker: %s', (worker) => {
  const load = (bytes, options) => fl.loadModel(bytes, { worker, ...options });
  let recurrent;
  beforeAll(async () => (recurrent = await load(RECURRENT)));
  afterAll(() => recurrent.dispose());
  const step = async (stream, x, options) => (await stream.run(inputsOf(x), options)).y.item();

  test('each stream carries its own state, from zeros or an initial value', async () => {
    const state = fl.tensor([10, 0]);
    const a = recurrent.stream({ feedback: FEEDBACK });
    const b = recurrent.stream({ feedback: FEEDBACK, initial: { state } });
    state.add_(5).dispose();
    expect([a.inputs, a.outputs].map((ports) => ports.map(({ name }) => name))).toEqual([
      ['x', 'pick'],
      ['y'],
    ]);
    expect([await step(a, 1), await step(b, 1), await step(a, 1), await step(b, 1)]).toEqual([
      1, 21, 3, 43,
    ]);
    b.reset();
    expect([await step(a, 1), await step(b, 0)]).toEqual([7, 20]);
  });

  test('calls and resets that overlap keep their order, and only borrow their inputs', async () => {
    const stream = recurrent.stream({ feedback: FEEDBACK });
    const calls = [];
    fl.scope(() => {
      for (const x of [1, 2, 3, 'reset', 4, 5]) {
        if (x === 'reset') stream.reset();
        else calls.push(stream.run(inputsOf(x)));
      }
    });
    expect((await Promise.all(calls)).map(({ y }) => y.item())).toEqual([1, 4, 11, 4, 13]);
  });

  test('a call that fails or is cancelled leaves the state as it was', async () => {
    const stream = recurrent.stream({ feedback: FEEDBACK });
    await step(stream, 1);
    await expect(stream.run(inputsOf(100, 9n))).rejects.toEqual(
      fourlaneError('index_out_of_range', /Gather/),
    );
    await expect(stream.run({})).rejects.toEqual(
      fourlaneError('invalid_argument', /"x" is missing/),
    );
    expect(await step(stream, 0)).toBe(2);

    const controller = new AbortController();
    const cancelled = step(stream, 100, { signal: controller.signal });
    const later = step(stream, 0);
    // Long enough for the worker to finish the call, unheard.
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 100);
    controller.abort('stop');
    await expect(cancelled).rejects.toBe('stop');
    expect(await later).toBe(4);
  });

  test('a state may grow, as a cache does', async () => {
    const rows = { dtype: 'float32', shape: ['length'] };
    const cache = await load(
      model({ past: rows, x: PAIR }, (g, past, x) => {
        const present = g.Concat(past, x, { axis: 0, name: 'present' });
        return [present, g.Neg(present, { name: 'y' })];
      }),
    );
    const feedback = { past: 'present' };
    expect(() => cache.stream({ feedback })).toThrow(
      /"past" may vary, so it needs an initial value/,
    );
    const stream = cache.stream({ feedback, initial: { past: fl.zeros([0]) } });
    await stream.run({ x: fl.tensor([1, 2]) });
    expect((await stream.run({ x: fl.tensor([3, 4]) })).y.toArray()).toEqual([-1, -2, -3, -4]);

    const unfinished = stream.run({ x: fl.tensor([5, 6]) });
    cache.dispose();
    await expect(unfinished).rejects.toEqual(fourlaneError('disposed', /model was disposed of/));
    expect(() => stream.reset()).toThrow(/model was disposed of/);
    stream.dispose();
  });

  test.each([
    [undefined, /feedback must be/],
    [{ feedback: { next: 'state' } }, /no input "next"; the inputs are: x, state, pick/],
    [{ feedback: { state: 'z' } }, /no output "z"/],
    [{ feedback: { pick: 'y' } }, /"pick" is int64, but output "y" is float32/],
    [{ feedback: FEEDBACK, initial: { x: null } }, /no input "x"/],
  ])('refuses the options %j', (options, message) => {
    expect(() => recurrent.stream(options)).toThrow(fourlaneError('invalid_argument', message));
  });

  test('sequences go in, come out and are fed back', async () => {
    const appender = await load(
      model({ list: LIST, x: PAIR }, (g, list, x) => {
        const longer = g.SequenceInsert(list, x, { name: 'longer' });
        return [
          [longer, LIST],
          [g.SequenceLength(longer, { name: 'length' }), { dtype: 'int64' }],
        ];
      }),
    );
    expect(appender.inputs[0]).toEqual({ name: 'list', ...LIST });
    const x = fl.tensor([1, 2]);
    const { longer } = await appender.run({ list: [fl.tensor([[7]]), x], x });
    longer[1].add_(1);
    expect(longer.map((item) => item.toArray())).toEqual([[[7]], [2, 3], [1, 2]]);
    expect(x.toArray()).toEqual([1, 2]);
    await expect(appender.run({ list: x, x })).rejects.toEqual(
      fourlaneError('invalid_argument', /must be an array of tensors/),
    );
    await expect(appender.run({ list: [fl.tensor(1n)], x })).rejects.toEqual(
      fourlaneError('dtype_mismatch', /"list" must be float32/),
    );

    const stream = appender.stream({ feedback: { list: 'longer' } });
    await stream.run({ x });
    expect((await stream.run({ x })).length.item()).toBe(2n);
    appender.dispose();
  });

  test('an optional is null or left out, which differs from an empty sequence', async () => {
    const types = { one: { ...PAIR, optional: true }, many: { ...LIST, optional: true } };
    const same = await load(
      model(types, (g, one, many) => [
        [g.Identity(one, { name: 'a' }), types.one],
        [g.Identity(many, { name: 'b' }), types.many],
      ]),
    );
    expect(await same.run({ one: null })).toEqual({ a: null, b: null });
    const { a, b } = await same.run({ one: fl.tensor([1, 2]), many: [] });
    expect([a.toArray(), b]).toEqual([[1, 2], []]);
    same.dispose();
  });

  test('sizes fixes named axes', async () => {
    const bytes = model({ x: { dtype: 'float32', shape: ['batch', 'width'] } }, (g, x) => g.Neg(x));
    const fixed = await load(bytes, { sizes: { batch: 1, other: 5 } });
    expect(fixed.inputs[0].shape).toEqual([1, 'width']);
    await expect(fixed.run({ x: fl.zeros([2, 2]) })).rejects.toEqual(
      fourlaneError('shape_mismatch', /\[1,width\]/),
    );
    await expect(load(bytes, { sizes: { batch: -1 } })).rejects.toEqual(
      fourlaneError('invalid_argument', /sizes/),
    );
    fixed.dispose();
  });
});

describe('runSync', () => {
  test('runs a model and a stream, and leaves nothing behind', async () => {
    const recurrent = await fl.loadModel(RECURRENT);
    const inputs = { ...inputsOf(1), state: fl.tensor([3, 0]) };
    const { x, pick } = inputs;
    const before = fl.memory().liveBytes;
    const stream = recurrent.stream({ feedback: FEEDBACK });
    const read = (run) => fl.scope(() => run().y.item());
    expect(read(() => recurrent.runSync(inputs))).toBe(7);
    expect(read(() => stream.runSync({ x, pick }))).toBe(1);
    const running = stream.run({ x, pick });
    expect(() => stream.runSync({ x, pick })).toThrow(/has not finished/);
    fl.dispose(await running);
    expect(read(() => stream.runSync({ x, pick }))).toBe(7);
    stream.dispose();
    expect(() => stream.runSync({ x, pick })).toThrow(/stream was disposed of/);
    // Tensors of earlier tests may be collected meanwhile.
    expect(fl.memory().liveBytes).toBeLessThanOrEqual(before);

    expect(() => fl.grad((v) => recurrent.runSync({ ...inputs, x: v }).y)(x)).toThrow(
      /inside grad or compile/,
    );
    recurrent.dispose();
  });

  test('is refused for a model in the worker', async () => {
    const counter = await fl.loadModel(COUNTER, { worker: true });
    expect(() => counter.runSync({ count: fl.tensor(1n), x: fl.tensor(0) })).toThrow(
      fourlaneError('unsupported', /worker: false/),
    );
    counter.dispose();
  });
});
