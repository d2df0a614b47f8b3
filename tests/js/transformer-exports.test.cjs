const { expectSameOutputs, workOf } = require('../support/expectations.cjs');
const fl = require('../support/fourlane.cjs');
const { runFourlane } = require('../support/runners.cjs');
const { TRANSFORMERS } = require('../support/transformers.cjs');

const projection = 'linear+bias+packed';
const merge = 'linear+bias+residual+packed';
const qkv = [projection, projection, projection];
const BLOCKS = {
  bert: [
    'layerNorm',
    ...qkv,
    'attention',
    merge,
    'layerNorm',
    'linear+bias+gelu+packed',
    merge,
    'layerNorm',
  ],
  vit: ['layerNorm', ...qkv, 'attention', merge, 'layerNorm', 'linear+bias+gelu+packed', merge],
  gpt2: [
    'layerNorm',
    projection,
    'attention',
    merge,
    'layerNorm',
    'linear+bias+geluTanh+packed',
    merge,
    'layerNorm',
  ],
};

describe.each(TRANSFORMERS)('$name', ({ architecture, path, inputs, outputs }) => {
  let model;
  beforeAll(async () => (model = await fl.loadModel(path)));

  test('agrees with PyTorch at sizes that it was not exported with', async () => {
    expectSameOutputs(await runFourlane(fl, model, inputs), outputs, 1e-5);
  });

  test('is fully fused after its embeddings and mask', () => {
    const work = workOf(model);
    expect(work.slice(work.indexOf('layerNorm'))).toEqual(BLOCKS[architecture]);
    expect(work).not.toContain('shape');
  });
});
