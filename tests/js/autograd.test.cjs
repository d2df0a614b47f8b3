const nn = require('fourlane/nn');

const { fourlaneError } = require('../support/expectations.cjs');
const fl = require('../support/fourlane.cjs');
const { runScript } = require('../support/script.cjs');
const { expectClose, plain, tidy } = require('../support/training.cjs');

const arrays = (tree) => fl.mapTensors(tree, (x) => x.toArray());
const cube = (x) => x.mul(x).mul(x).sum();

describe('grad', () => {
  test(
    'is nested like the parameters, with zeros for what is unused',
    tidy(() => {
      const parameters = {
        list: [fl.tensor([1, 2]), new Map([['b', fl.tensor(3)]])],
        unused: fl.ones(1),
        name: 'net',
      };
      const f = ({ list: [a, map] }, scale) => [
        a.mul(map.get('b')).sum().mul(scale),
        { twice: a.mul(2) },
      ];
      expect(arrays(fl.valueAndGrad(f)(parameters, 10))).toEqual([
        [90, { twice: [2, 4] }],
        { list: [[30, 30], new Map([['b', 30]])], unused: [0], name: 'net' },
      ]);
    }),
  );

  test(
    'gives each parameter storage of its own',
    tidy(() => {
      const [a, b] = fl.grad(([x, y]) => x.add(y).sum())([fl.ones(2), fl.ones(2)]);
      a.mul_(5);
      expect(arrays([a, b])).toEqual([
        [5, 5],
        [1, 1],
      ]);
    }),
  );

  test(
    'goes to higher orders, and keeps the levels apart',
    tidy(() => {
      const x = fl.tensor(2);
      const first = fl.grad(cube);
      expect(arrays([first(x), fl.grad(first)(x), fl.grad(fl.grad(first))(x)])).toEqual([
        12, 12, 6,
      ]);
      expect(
        fl
          .grad((a) => a.mul(fl.grad((b) => a.add(b))(a)))(x)
          .item(),
      ).toBe(1);
      // The Hessian of |Av|^2 / 2 is A^T A.
      const matrix = fl.tensor([
        [1, 2],
        [3, 4],
      ]);
      const slope = fl.grad((v) => matrix.matmul(v).square().sum().div(2));
      expect(
        fl
          .grad((v) => slope(v).select(0, 0))(fl.ones(2))
          .toArray(),
      ).toEqual([10, 14]);
    }),
  );

  test(
    'stops at stopGradient, and at a capture of the argument',
    tidy(() => {
      const x = fl.tensor(3);
      expect(
        fl
          .grad((a) => a.mul(a.stopGradient()))(x)
          .item(),
      ).toBe(3);
      expect(
        fl
          .grad((a) => a.mul(x))(x)
          .item(),
      ).toBe(3);
    }),
  );

  test(
    'valueAndGradOf follows captures, and counts a shared tensor once',
    tidy(() => {
      const x = fl.tensor(2);
      expect(arrays(fl.valueAndGradOf([x, x], () => cube(x)))).toEqual([8, [12, 0]]);
      expect(fl.valueAndGradOf(x, () => fl.valueAndGradOf(x, () => cube(x))[1])[1].item()).toBe(12);
    }),
  );

  test(
    'allows a write in place to what no gradient needs',
    tidy(() => {
      const total = fl.tensor(0);
      const f = (x) => {
        total.add_(x.mul(2).stopGradient());
        return x.mul(fl.ones(1).mul_(4)).sum();
      };
      expect(arrays([fl.grad(f)(fl.tensor(3)), total])).toEqual([4, 6]);
    }),
  );

  test(
    'refuses a write to what was saved after an earlier write',
    tidy(() => {
      const scale = fl.ones(2);
      const f = (x) => {
        const y = x.mul(scale.add_(1));
        scale.slice([1]).add_(1);
        return y.sum();
      };
      expect(() => fl.grad(f)(fl.ones(2))).toThrow(/saved for a gradient/);
      expect(scale.toArray()).toEqual([2, 2]);
    }),
  );

  test.each([
    ['a write to a parameter', (x) => x.add_(1), /write in place/],
    ['a write of a parameter', (x) => fl.zeros(2).copy_(x), /write in place/],
    ['a write through stopGradient', (x) => x.exp().stopGradient().mul_(2), /saved for a gradient/],
    ['several values', (x) => x.exp(), /one floating value, not float32 \[2\]/],
    ['an integer', (x) => x.argmax(), /one floating value/],
    ['a number', (x) => x.sum().item(), /must return a tensor, not Number/],
    ['a promise', async (x) => x.sum(), /must return a tensor, not Promise/],
    ['a failing op', (x) => x.exp().matmul(fl.ones(3)), /inner sizes/],
    ['a failing inner gradient', (x) => fl.grad((y) => y.mul(x))(x), /one floating value/],
  ])(
    'refuses %s, and goes on working',
    tidy((_, f, message) => {
      const x = fl.tensor([1, 2]);
      const before = fl.memory();
      expect(() => fl.grad(f)(x)).toThrow(message);
      expect(fl.memory()).toMatchObject({ liveBytes: before.liveBytes, tensors: before.tensors });
      expect(fl.grad(cube)(x).toArray()).toEqual([3, 12]);
    }),
  );

  test(
    'refuses parameters that can get no gradient',
    tidy(() => {
      expect(() => fl.grad(cube)(fl.tensor(1n))).toThrow(fourlaneError('dtype_mismatch', /int64/));
      expect(() => fl.grad(cube)(2)).toThrow(/expected a tensor/);
      const parameters = { x: fl.ones(1), net: new nn.Linear(1, 1) };
      expect(() => fl.grad(({ x, net }) => net.forward(x))(parameters)).toThrow(
        /module.parameters/,
      );
    }),
  );

  test('does not mistake a result from before a shutdown for a new one', () => {
    const results = runScript(`
      await fl.init({ threads: 1 });
      const [[, ...old]] = fl.valueAndGrad((x) => [x.sum(), x.mul(1), x.mul(1), x.mul(1)])(fl.tensor(5));
      fl.shutdown();
      await fl.init({ threads: 1 });
      return fl.grad((x) => old.reduce((sum, y) => sum.add(y), x))(fl.tensor(1)).item();
    `);
    expect(results).toBe(1);
  });
});

describe('customGradient', () => {
  const rounded = fl.customGradient((x) => ({ value: x.round(), gradient: (g) => g }));
  const product = fl.customGradient((a, b) => {
    const doubled = b.mul(2);
    return { value: a.mul(b), gradient: (g) => [g.mul(doubled), null] };
  });

  test(
    'replaces the gradient, and may use what the function made',
    tidy(() => {
      expect(rounded(fl.tensor(1.75)).item()).toBe(2);
      const f = ([a, b]) =>
        product(
          fl.scope(() => rounded(a)),
          b,
        );
      const both = fl.valueAndGrad(f);
      expect(arrays(both([fl.tensor(1.75), fl.tensor(3)]))).toEqual([6, [6, 0]]);
      const compiled = fl.compile(both);
      for (const b of [3, 5])
        expect(arrays(compiled([fl.tensor(1.75), fl.tensor(b)]))).toEqual([2 * b, [2 * b, 0]]);
      compiled.dispose();
      expect(arrays(fl.grad(fl.checkpoint(f))([fl.tensor(1.75), fl.tensor(3)]))).toEqual([6, 0]);
    }),
  );

  test(
    'nests, and its rule can be differentiated or take a gradient itself',
    tidy(() => {
      const outer = fl.customGradient((x) => ({
        value: rounded(x),
        gradient: (g) => g.mul(fl.grad((y) => cube(y).add(rounded(y)))(x)),
      }));
      const x = fl.tensor(2);
      expect(arrays([fl.grad(outer)(x), fl.grad(fl.grad(outer))(x)])).toEqual([13, 12]);
    }),
  );

  test(
    'leaves alone what the function keeps',
    tidy(() => {
      let table;
      const f = fl.customGradient((x) => ({
        value: x.mul((table ??= fl.keep(fl.tensor(2)))),
        gradient: (g) => g,
      }));
      fl.grad(f)(fl.tensor(1));
      expect(table.item()).toBe(2);
      table.dispose();
    }),
  );

  test.each([
    [
      () => {
        throw new RangeError('mine');
      },
      RangeError,
    ],
    [(g) => [g, g], /expected 1 gradients/],
    [() => fl.ones(3), /gradient 0 is \[3\], but its input is \[\]/],
    [() => undefined, /expected a tensor/],
  ])(
    'reports a bad rule %#, also when compiled',
    tidy((gradient, error) => {
      const f = fl.grad(fl.customGradient((x) => ({ value: x.exp(), gradient })));
      expect(() => f(fl.tensor(1))).toThrow(error);
      expect(() => fl.compile(f)(fl.tensor(1))).toThrow(error);
      expect(fl.grad(rounded)(fl.tensor(1)).item()).toBe(1);
    }),
  );
});

describe('checkpoint', () => {
  test(
    'changes no gradient, random draw or statistic, also when nested or compiled',
    tidy(() => {
      const run = (wrap, transform = (f) => f) => {
        fl.seed(1);
        const net = new nn.Sequential(
          new nn.Linear(4, 4, { bias: false }),
          new nn.BatchNorm(4),
          new nn.Dropout(),
          nn.tanh,
        );
        const block = wrap((x) => net.forward(x).add(x));
        const step = transform(
          (x) =>
            fl.valueAndGradOf(net.namedParameters(), () =>
              cube(wrap((y) => block(block(y)))(block(x))),
            )[1],
        );
        step(fl.randn([6, 4]));
        const gradients = step(fl.randn([6, 4]));
        step.dispose?.();
        return { ...net.state(), ...gradients, next: fl.rand(2) };
      };
      const expected = run((f) => f);
      expect(plain(run(fl.checkpoint))).toEqual(plain(expected));
      expectClose(run(fl.checkpoint, fl.compile), expected);
    }),
  );

  test(
    'goes to the second order',
    tidy(() => {
      expect(
        fl
          .grad(fl.grad(fl.checkpoint(cube)))(fl.tensor(2))
          .item(),
      ).toBe(12);
    }),
  );

  test(
    'holds a fraction of the memory, forward and backward',
    tidy(() => {
      const peakWith = (wrap) => {
        let peak = 0;
        const measure = () => (peak = Math.max(peak, fl.memory().liveBytes));
        const probe = fl.customGradient((x) => ({ value: x, gradient: (g) => (measure(), g) }));
        const block = wrap((x) =>
          Array.from({ length: 16 })
            .reduce((y) => y.tanh(), x)
            .add(probe(fl.tensor(0).add(x.sum()))),
        );
        fl.grad((x) =>
          Array.from({ length: 16 })
            .reduce((y) => block(y), x)
            .sum(),
        )(fl.ones(2 ** 12)).dispose();
        return peak;
      };
      const whole = peakWith((f) => f);
      expect(whole).toBeGreaterThan(256 * 2 ** 14);
      expect(peakWith(fl.checkpoint)).toBeLessThan(whole / 5);
    }),
  );
});
