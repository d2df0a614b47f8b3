const nn = require('fourlane/nn');

const { fourlaneError } = require('../support/expectations.cjs');
const fl = require('../support/fourlane.cjs');
const { expectClose, fromPyTorch, plain, tidy } = require('../support/training.cjs');

/** As in tests/fixtures/training.py. */
const LAYERS = {
  Linear: () => new nn.Linear(4, 3),
  Embedding: () => new nn.Embedding(5, 3),
  Conv1d: () => new nn.Conv1d(3, 2, 2, { padding: 1, dilation: 2 }),
  Conv2d: () => new nn.Conv2d(4, 2, [3, 2], { stride: 2, padding: 1, groups: 2 }),
  ConvTranspose1d: () => new nn.ConvTranspose1d(3, 2, 3, { stride: 2, outputPadding: 1 }),
  ConvTranspose2d: () => new nn.ConvTranspose2d(4, 2, 2, { groups: 2, bias: false }),
  LayerNorm: () => new nn.LayerNorm(4),
  RMSNorm: () => new nn.RMSNorm(4),
  GroupNorm: () => new nn.GroupNorm(2, 4),
  BatchNorm: () => new nn.BatchNorm(4, { momentum: 0.3 }),
  LSTM: () => new nn.LSTM(4, 3),
  GRU: () => new nn.GRU(4, 3),
  MultiHeadAttention: () => new nn.MultiHeadAttention(4, 2),
  TransformerBlock: () => new nn.TransformerBlock(4, 2, { hidden: 6, causal: true }),
  Sequential: () =>
    new nn.Sequential(
      new nn.Conv2d(4, 2, 2, { padding: 1 }),
      nn.relu,
      new nn.MaxPool2d(2),
      new nn.AvgPool2d(2),
      new nn.Flatten(),
      new nn.Linear(2, 3),
    ),
};

test.each(Object.keys(LAYERS))(
  '%s matches PyTorch, in training and in evaluation',
  tidy((name) => {
    const layer = LAYERS[name]();
    layer.loadState(fromPyTorch(`${name}/before`));
    const { x, y, cotangent, evaluated } = fromPyTorch(name);
    const rest = name === 'MultiHeadAttention' ? [{ context: x.slice(null, [0, 2]) }] : [];
    const [[, actual], gradients] = fl.valueAndGradOf(layer.namedParameters(), () => {
      const output = layer.forward(x, ...rest);
      return [output.mul(cotangent).sum(), output];
    });
    expectClose({ y: actual, evaluated: layer.eval().forward(x, ...rest) }, { y, evaluated });
    expectClose(layer.state(), {
      ...fromPyTorch(`${name}/before`),
      ...fromPyTorch(`${name}/buffers`),
    });

    // As one vector, since the gradient of a key's bias is nothing but rounding.
    const expected = fromPyTorch(`${name}/gradients`);
    expect(Object.keys(gradients).sort()).toEqual(Object.keys(expected).sort());
    const joined = (all) => ({
      all: fl.concat(Object.keys(expected).map((key) => all[key].flatten())),
    });
    expectClose(joined(gradients), joined(expected));

    const { tensors } = fl.memory();
    layer.forward(x, ...rest).dispose();
    if (name !== 'Sequential') expect(fl.memory().tensors).toBe(tensors);
  }),
);

test.each(['LSTM', 'GRU'])(
  '%s goes on from its state',
  tidy((name) => {
    const layer = LAYERS[name]();
    const x = fl.randn([2, 5, 4]);
    const { output, state } = layer.run(x.slice(null, [0, 2]));
    expectClose(
      { y: fl.concat([output, layer.forward(x.slice(null, [2]), state)], 1) },
      { y: layer.forward(x) },
    );
  }),
);

test(
  'a mask hides keys as leaving them out does',
  tidy(() => {
    const layer = LAYERS.MultiHeadAttention();
    const x = fl.randn([2, 3, 4]);
    expectClose(
      { y: layer.forward(x, { mask: fl.tensor([true, true, false]) }) },
      { y: layer.forward(x, { context: x.slice(null, [0, 2]) }) },
    );
  }),
);

test(
  "weights start within PyTorch's bounds, and fill them",
  tidy(() => {
    for (const { weight } of [new nn.Linear(100, 50), new nn.Conv2d(8, 50, 5, { groups: 2 })]) {
      expect(weight.abs().max().item()).toBeLessThanOrEqual(Math.fround(0.1));
      expect(weight.std().item()).toBeCloseTo(0.1 / Math.sqrt(3), 2);
    }
  }),
);

class Tied extends nn.Module {
  blocks = [new nn.Linear(2, 2, { bias: false }), { drop: new nn.Dropout(1), owner: this }];
  head = this.blocks[0].weight;
  named = new Map([['scale', fl.ones(1)]]);
  mean = nn.buffer(fl.zeros(1));
  count = fl.tensor(0n);
}

test(
  'a module finds what it holds, through sharing and cycles',
  tidy(() => {
    const net = new Tied();
    expect(Object.keys(net.state())).toEqual([
      'blocks.0.weight',
      'head',
      'named.scale',
      'mean',
      'count',
    ]);
    expect(Object.keys(net.namedParameters())).toEqual(['blocks.0.weight', 'named.scale']);
    expect(net.blocks[1].drop.forward(fl.ones(1)).item()).toBe(0);
    expect(net.eval().blocks[1].drop.forward(fl.ones(1)).item()).toBe(1);
    net[Symbol.dispose]();
    expect(Object.values(net.state()).every((x) => x.disposed)).toBe(true);
  }),
);

test(
  'a state that does not fit changes nothing',
  tidy(() => {
    const layer = new nn.Linear(2, 2);
    const before = plain(layer.state());
    const weight = fl.zeros([2, 2]);
    expect(() => layer.loadState({ weight, extra: weight })).toThrow(
      /lacks "bias", and has no use for "extra"/,
    );
    expect(() => layer.loadState({ weight, bias: fl.zeros(1) })).toThrow(
      fourlaneError('shape_mismatch', /"bias" must be \[2\], not \[1\]/),
    );
    expect(() => layer.loadState({ weight, bias: fl.zeros(2, { dtype: 'int8' }) })).toThrow(
      fourlaneError('dtype_mismatch', /not int8/),
    );
    expect(plain(layer.state())).toEqual(before);
  }),
);

test(
  'one value per channel cannot spoil the statistics of batch norm',
  tidy(() => {
    const layer = new nn.BatchNorm(2);
    expect(() => layer.forward(fl.ones([1, 2]))).toThrow(/batchNorm/);
    expect(layer.runningVar.toArray()).toEqual([1, 1]);
  }),
);

test.each([
  [() => new nn.Dropout({ rate: 0.1 }), /from 0 to 1/],
  [() => new nn.Conv2d(3, 4, 1, { groups: 2 }), /into 2 groups/],
  [() => new nn.MultiHeadAttention(5, 2), /no 2 equal heads/],
  [() => new nn.Sequential([nn.relu]), /argument 0 is neither/],
  [() => new nn.LSTM(2, 2).forward(fl.ones(2)), /\[batch, steps, features\]/],
])(
  'refuses %s',
  tidy((make, message) => expect(make).toThrow(message)),
);
