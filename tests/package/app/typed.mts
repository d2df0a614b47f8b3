import * as fl from 'fourlane';

export async function use(): Promise<readonly number[]> {
  using model = await fl.loadModel('model.onnx');
  using x: fl.Tensor = fl
    .tensor([[1, 2]])
    .add(1)
    .softmax(-1)
    .sum(0, { keepdims: true });
  // @ts-expect-error A shape is an array.
  x.reshape(2);
  return (await model.run({ x })).y.shape;
}
