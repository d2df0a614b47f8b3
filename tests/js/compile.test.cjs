const fc = require('fast-check');
const nn = require('fourlane/nn');
const { SGD } = require('fourlane/optim');

const { workOf } = require('../support/expectations.cjs');
const fl = require('../support/fourlane.cjs');
const { expectClose, plain, tidy } = require('../support/training.cjs');

const arrays = (tree) => fl.mapTensors(tree, (x) => x.toArray());

/** Calls `use` with `f` compiled, and with a count of its traces. */
function withCompiled(f, use) {
  let traces = 0;
  const compiled = fl.compile((...args) => (traces++, f(...args)));
  try {
    return use(compiled, () => traces);
  } finally {
    compiled.dispose();
  }
}

test(
  'fuses a chain, and a layer with its activation',
  tidy(() => {
    const layer = new nn.Linear(4, 4);
    for (const f of [(x) => x.mul(2).add(1).tanh(), (x) => layer.forward(x).relu()]) {
      withCompiled(f, (compiled) => {
        compiled(fl.randn([3, 4]));
        const x = fl.randn([3, 4]);
        expectClose({ y: compiled(x) }, { y: f(x) });
        expect(workOf(compiled)).toHaveLength(1);
      });
    }
  }),
);

test(
  'traces once for each kind of arguments, and keeps the latest 16',
  tidy(() =>
    withCompiled(
      ({ x }, scale) => ({ y: [x.mul(scale)], scale }),
      (f, traces) => {
        const data = fl.arange(40);
        for (const i of [0, 1, 2])
          expect(arrays(f({ x: data.slice([i, i + 1]) }, 2))).toEqual({ y: [[2 * i]], scale: 2 });
        expect(traces()).toBe(1);
        for (let size = 1; size <= 17; size++) f({ x: data.slice([0, size]) }, 3);
        expect(traces()).toBe(18);
        f({ x: data.slice([0, 2]) }, 3);
        expect(traces()).toBe(18);
        f({ x: data.slice([0, 1]) }, 3);
        expect(traces()).toBe(19);
      },
    ),
  ),
);

test(
  'reads captures afresh, and gives results that share nothing',
  tidy(() => {
    const weight = fl.tensor([1, 2]);
    withCompiled(
      (x) => [x.add(weight.square()), weight, x, fl.tensor([7])],
      (f) => {
        const x = fl.tensor([10, 10]);
        for (let i = 0; i < 2; i++) for (const y of f(x)) y.fill_(0);
        weight.add_(1);
        expect(arrays(f(x))).toEqual([[14, 19], [2, 3], [10, 10], [7]]);
      },
    );
  }),
);

test(
  'advances random state and statistics, and follows train and eval',
  tidy(() => {
    const run = (transform) => {
      fl.seed(3);
      const net = new nn.Sequential(new nn.BatchNorm(3), new nn.Dropout());
      const f = transform((x) =>
        net
          .forward(x)
          .add(fl.rand(3))
          .add(fl.rand(3, { seed: 1 })),
      );
      const results = [true, true, false, false, true].map(
        (training) => (net.train(training), f(fl.randn([4, 3]))),
      );
      f.dispose?.();
      return { ...results, ...net.state() };
    };
    expectClose(
      run(fl.compile),
      run((f) => f),
    );
  }),
);

test(
  'retraceOn keeps a trace for each value',
  tidy(() => {
    let scale;
    const read = () => scale;
    withCompiled(
      (x) => x.mul(fl.retraceOn(read)),
      (f, traces) => {
        for (scale of [2, 3, 2, 3]) expect(f(fl.tensor(1)).item()).toBe(scale);
        expect(traces()).toBe(2);
      },
    );
  }),
);

test(
  'compiled gradients train as eager ones do',
  tidy(() => {
    const run = (transform) => {
      fl.seed(2);
      const net = new nn.TransformerBlock(8, 2, { causal: true, rotary: true, dropout: 0.1 });
      const optimizer = new SGD(net.parameters(), { learningRate: 0.1 });
      const f = transform((x) => optimizer.gradients(() => net.forward(x).square().mean()));
      for (let i = 0; i < 4; i++) optimizer.step(f(fl.randn([2, 3, 8]))[1]);
      f.dispose?.();
      return net.state();
    };
    expectClose(
      run(fl.compile),
      run((f) => f),
    );
  }),
);

test(
  'works within a gradient, and within itself',
  tidy(() =>
    withCompiled(
      (x) => x.square(),
      (inner) => {
        expect(fl.grad(inner)(fl.tensor(3)).item()).toBe(6);
        withCompiled(
          (x) => inner(inner(x)),
          (outer) => expect(arrays([2, 3].map((x) => outer(fl.tensor(x))))).toEqual([16, 81]),
        );
      },
    ),
  ),
);

test(
  'any mix of views, copies and writes acts as it does eagerly, however arguments alias',
  tidy(() => {
    const STEPS = [
      (a, b) => a.add(b),
      (a) => a.mul(1),
      (a) => a.neg().abs(),
      (a) => a.clone(),
      (a) => a.transpose(),
      (a) => a.flip(0),
      (a) => a.cast('float32'),
      (a) => a.cast('float64').cast('float32'),
      (a) => a.stopGradient(),
      (a) => a.reshape([4]).reshape([2, 2]),
      (a) => fl.concat([a]),
      (a) => a.sum(0).expand([2, 2]).clone(),
      (a, b) => a.matmul(b).clip(-9, 9),
      () => fl.ones([2, 2]),
      (a, b) => a.add_(b),
      (a, b) => a.copy_(b),
      (a) => (a.select(0, 1).fill_(3), a),
    ];
    const programs = fc.array(fc.tuple(fc.nat(STEPS.length - 1), fc.nat(), fc.nat()), {
      minLength: 2,
      maxLength: 10,
    });
    const calls = fc.array(fc.tuple(fc.nat(2), fc.nat(2)), { minLength: 3, maxLength: 3 });
    const run = (program, picks, transform) =>
      fl.scope(() => {
        const pool = [0, 4, 8].map((start) =>
          fl
            .arange(start, start + 4)
            .cast('float32')
            .reshape([2, 2]),
        );
        const f = transform((x, y) => {
          const values = [x, y, pool[2]];
          for (const [step, a, b] of program)
            values.push(STEPS[step](values[a % values.length], values[b % values.length]));
          return values.slice(-3);
        });
        const results = picks.map(([x, y]) => arrays(f(pool[x], pool[y])));
        f.dispose?.();
        return [results, arrays(pool)];
      });
    fc.assert(
      fc.property(programs, calls, (program, picks) => {
        expect(run(program, picks, fl.compile)).toEqual(run(program, picks, (f) => f));
      }),
      { seed: 1, numRuns: 500 },
    );
  }),
);

test.each([
  [(x) => x.mul(x.sum().item()), /cannot read data/],
  [(x) => x.maskedSelect(x.gt(0)), /depends on the data/],
  [(x) => fl.tensor([1, 2]).add_(x), /clone it first/],
  [(x) => new SGD(x).step(x), /take the step outside/],
  [async (x) => x, /not Promise/],
])(
  'refuses %s, and leaves the runtime usable',
  tidy((f, message) => {
    const x = fl.ones(2);
    expect(() => fl.compile(f)(x)).toThrow(message);
    expect(x.add(1).toArray()).toEqual([2, 2]);
  }),
);

test('refuses an argument that could change unseen', () => {
  expect(() => fl.compile(() => 0)(new Float32Array(1))).toThrow(/not Float32Array; capture it/);
});

test('traces again after a shutdown', async () => {
  const weight = fl.tensor([1, 2]);
  const f = fl.compile((x) => x.mul(weight.add_(1)));
  const y = f(f(fl.ones(2)));
  const { threads } = fl.info();
  fl.shutdown();
  expect(() => f(y)).toThrow(/call `await init/);
  await fl.init({ threads });
  expect(plain({ y: f(f(y)) })).toEqual(plain({ y: fl.tensor([120, 360]) }));
});
