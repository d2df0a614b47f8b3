import * as fl from 'fourlane';
import * as nn from 'fourlane/nn';
import { SGD } from 'fourlane/optim';

/** One step from 0 toward 4. It works only if the three entry points share one runtime. */
function train() {
  const layer = new nn.Linear(1, 1, { bias: false });
  layer.loadState({ weight: fl.zeros([1, 1]) });
  const optimizer = new SGD(layer.parameters(), { learningRate: 0.25 });
  optimizer.minimize(() => nn.mseLoss(layer.forward(fl.ones([1, 1])), fl.full([1, 1], 4)));
  return layer.weight.item();
}

/** Uses each entry point, and gives a line that says what came of it. */
export async function check(folder = '', options = {}) {
  try {
    await fl.init({ threads: 2 });
    const model = await fl.loadModel(`${folder}/counter.onnx`, options);
    const { y } = await model.run({ count: fl.tensor(3n), x: fl.tensor(0) });
    return `y=${y.mul(2).item()} weight=${train()} threads=${fl.info().threads}`;
  } catch (error) {
    return String(error);
  }
}
