import * as fl from 'fourlane';

async function compute() {
  await fl.init({ threads: 2 });
  const model = await fl.loadModel('/counter.onnx');
  const { y } = await model.run({ count: fl.tensor(3n), x: fl.tensor(0) });
  return `y=${y.mul(2).item()} threads=${fl.info().threads}`;
}

compute()
  .catch(String)
  .then((textContent) =>
    document.body.append(Object.assign(document.createElement('output'), { textContent })),
  );
