const fl = require('fourlane');
const nn = require('fourlane/nn');
const { SGD } = require('fourlane/optim');
const { loadTranslator } = require('fourlane/text');

test('trains a layer', async () => {
  await fl.init();
  const layer = new nn.Linear(1, 1, { bias: false });
  layer.loadState({ weight: fl.zeros([1, 1]) });
  const optimizer = new SGD(layer.parameters(), { learningRate: 0.25 });
  optimizer.minimize(() => nn.mseLoss(layer.forward(fl.ones([1, 1])), fl.full([1, 1], 4)));
  expect(layer.weight).toBeInstanceOf(fl.Tensor);
  expect(layer.weight.item()).toBe(2);
});

test('translates in the worker', async () => {
  const translator = await loadTranslator('public/marian', { worker: true });
  expect(await translator.translate('Two.', { prefix: '>>deu<<' })).toBe('zwei.');
  translator.dispose();
});

test('runs a model', async () => {
  const model = await fl.loadModel('public/counter.onnx');
  const { y } = await model.run({ count: fl.tensor(3n), x: fl.tensor(0) });
  expect(y.data()).toEqual(new Float32Array([3]));
});
