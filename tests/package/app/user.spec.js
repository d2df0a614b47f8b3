const fl = require('fourlane');

test('runs a model', async () => {
  const model = await fl.loadModel('public/counter.onnx');
  const { y } = await model.run({ count: fl.tensor(3n), x: fl.tensor(0) });
  expect(y.data()).toEqual(new Float32Array([3]));
});
