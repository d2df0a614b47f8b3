const nn = require('fourlane/nn');
const optim = require('fourlane/optim');

const fl = require('../support/fourlane.cjs');
const { expectClose, fromPyTorch, tidy } = require('../support/training.cjs');

const { Adagrad, Adam, AdamW, SGD, WeightAverage } = optim;
const lossOf = ({ w, b }) => w.mul(b).sub(1).square().sum();

// As in tests/fixtures/training.py.
test.each([
  ['SGD', SGD, {}],
  ['momentum', SGD, { momentum: 0.9, weightDecay: 0.1 }],
  ['Nesterov', SGD, { momentum: 0.9, nesterov: true }],
  ['Adagrad', Adagrad, { learningRate: 0.1, weightDecay: 0.1 }],
  ['Adam', Adam, { learningRate: 0.1 }],
  [
    'Adam with decay',
    Adam,
    { learningRate: 0.1, betas: [0.8, 0.9], epsilon: 1e-2, weightDecay: 0.1 },
  ],
  ['AdamW', AdamW, { learningRate: 0.1 }],
  ['clipNorm', SGD, { learningRate: 0.1, clipNorm: 2 }],
  ['clipValue', SGD, { learningRate: 0.1, clipValue: 0.5 }],
])(
  '%s matches PyTorch',
  tidy((name, Optimizer, options) => {
    for (const dtype of ['float32', 'float64']) {
      const parameters = fl.mapTensors(fromPyTorch('start'), (x) => x.cast(dtype));
      const optimizer = new Optimizer(parameters, options);
      for (let i = 0; i < 6; i++) optimizer.minimize(() => lossOf(parameters));
      expectClose(
        fl.mapTensors(parameters, (x) => x.cast('float32')),
        fromPyTorch(name),
      );
    }
  }),
);

test.each([
  ['mean', {}],
  ['exponential', { decay: 0.8 }],
])(
  'the %s average matches PyTorch',
  tidy((name, options) => {
    const parameters = fromPyTorch('start');
    const optimizer = new Adam(parameters, { learningRate: 0.1 });
    const average = new WeightAverage(parameters, options);
    for (let i = 0; i < 6; i++) {
      optimizer.step(fl.grad(lossOf)(parameters));
      average.update();
    }
    average.use(() => expectClose(parameters, fromPyTorch(name)));
    expect(() => average.use(() => lossOf({}))).toThrow(TypeError);
    expectClose(parameters, fromPyTorch('Adam'));
    average.apply();
    average[Symbol.dispose]();
    expectClose(parameters, fromPyTorch(name));
  }),
);

test.each([
  ['cosineDecay', optim.cosineDecay(0.5, 8, 0.1)],
  ['linearDecay', optim.linearDecay(0.5, 6, 0.1)],
  ['stepDecay', optim.stepDecay(0.5, 3)],
  ['exponentialDecay', optim.exponentialDecay(0.5, 0.9)],
  ['warmUp', optim.warmUp(4, optim.cosineDecay(0.5, 5))],
])(
  "%s gives PyTorch's rates",
  tidy((name, learningRate) => {
    const x = fl.tensor(0);
    const optimizer = new SGD(x, { learningRate });
    const rates = Array.from({ length: 9 }, () => {
      optimizer.step(fl.tensor(-1));
      const rate = x.item();
      x.fill_(0);
      return rate;
    });
    expectClose({ rates: fl.tensor(rates) }, { rates: fromPyTorch('schedules')[name] });
  }),
);

test(
  'a shared parameter takes one step, down its whole gradient',
  tidy(() => {
    const loss = ([a, b]) => a.w.mul(2).add(b.w.mul(3));
    for (const sharesBranch of [false, true]) {
      const first = { w: fl.tensor(0) };
      const parameters = [first, sharesBranch ? first : { ...first }];
      const optimizer = new SGD(parameters, { learningRate: 1 });
      expect(optimizer.minimize(() => loss(parameters))).toBe(0);
      expect(first.w.item()).toBe(-5);
      optimizer.step(fl.grad(loss)(parameters));
      expect(first.w.item()).toBe(-10);
      expect(optim.globalNorm(optimizer.gradients(() => loss(parameters))[1]).item()).toBe(5);
    }
  }),
);

test(
  'gradients and saved state are matched by name, not by order',
  tidy(() => {
    const [a, b] = [fl.tensor(0), fl.tensor(0)];
    const options = { learningRate: 1, momentum: 1 };
    const first = new SGD({ a, b }, options);
    first.step({ b: fl.tensor(10), a: fl.tensor(1) });
    const second = new SGD({ b, a }, options);
    second.loadState(first.state());
    second.step({ a: fl.tensor(0), b: fl.tensor(0) });
    expect([a.item(), b.item(), second.steps]).toEqual([-2, -20, 2]);
  }),
);

test(
  'weight decay can differ by parameter',
  tidy(() => {
    const parameters = [fl.ones([1, 1]), fl.ones(1)];
    new AdamW(parameters, { learningRate: 1, weightDecay: (x) => (x.ndim > 1 ? 0.5 : 0) }).step(
      parameters.map(fl.zerosLike),
    );
    expect(parameters.map((x) => x.item())).toEqual([0.5, 1]);
  }),
);

test(
  'a step that fails updates nothing',
  tidy(() => {
    const [a, b] = [fl.tensor(1), fl.tensor(1)];
    const optimizer = new Adam({ a, b });
    for (const bad of [undefined, fl.ones(2), fl.tensor(1n)])
      expect(() => optimizer.step({ a, b: bad })).toThrow(/the gradient "b"/);
    b.dispose();
    expect(() => optimizer.step({ a, b: a })).toThrow(/"b" was disposed of/);
    expect([a.item(), optimizer.steps]).toEqual([1, 0]);
  }),
);

test.each([
  [() => new SGD([]), /tensors to train/],
  [() => new SGD([fl.ones(1), new nn.Linear(1, 1)]), /module.parameters\(\)/],
  [() => new WeightAverage(new nn.Linear(1, 1)), /module.parameters\(\)/],
  [() => new SGD({ count: fl.tensor(1n) }), /"count" is int64/],
  [() => new SGD(fl.ones(1), { learningRate: NaN }), /learningRate must be/],
  [() => new SGD(fl.ones(1), 0.1), /object of options/],
  [() => new AdamW(fl.ones(1), { lr: 0.1 }), /no option "lr"/],
  [() => new Adam(fl.ones(1), { betas: [0.9, 1] }), /a beta must be/],
  [() => optim.clipByNorm(fl.ones(1), -1), /the limit must be/],
  [() => optim.clipByValue(fl.ones(1)), /the limit must be/],
])(
  'refuses %s',
  tidy((make, message) => expect(make).toThrow(message)),
);
