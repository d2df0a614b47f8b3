import * as fl from 'fourlane';
import { init } from 'fourlane/inline';
import * as nn from 'fourlane/nn';
import { AdamW } from 'fourlane/optim';

export function train(x: fl.Tensor, y: fl.Tensor): number {
  using net = new nn.Sequential(new nn.Linear(4, 8), nn.relu, new nn.Linear(8, 2));
  using optimizer = new AdamW(net.parameters(), { learningRate: 1e-3 });
  // @ts-expect-error A loss is a tensor.
  optimizer.minimize(() => 1);
  return optimizer.minimize(() => nn.crossEntropy(net.forward(x), y));
}

export async function use(): Promise<readonly number[]> {
  await init({ wasm: new Uint8Array() });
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
