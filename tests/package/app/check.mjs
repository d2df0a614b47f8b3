import * as fl from 'fourlane';
import * as nn from 'fourlane/nn';
import { SGD } from 'fourlane/optim';
import { loadLanguageModel, loadTranslator } from 'fourlane/text';

/** One step from 0 toward 4. It works only if the three entry points share one runtime. */
function train() {
  const layer = new nn.Linear(1, 1, { bias: false });
  layer.loadState({ weight: fl.zeros([1, 1]) });
  const optimizer = new SGD(layer.parameters(), { learningRate: 0.25 });
  optimizer.minimize(() => nn.mseLoss(layer.forward(fl.ones([1, 1])), fl.full([1, 1], 4)));
  return layer.weight.item();
}

/** The model's weights are noise, so it is left only one token to choose: "Hello". */
async function chat(source, options) {
  const llm = await loadLanguageModel(source, options);
  const [id] = await llm.tokenize('Hello');
  const editLogits = (logits) => logits.fill(-Infinity, 0, id).fill(-Infinity, id + 1);
  let reply = '';
  for await (const { text } of llm.chat([{ role: 'user', content: 'Hi' }], {
    maxTokens: 2,
    editLogits,
  }))
    reply += text;
  return reply;
}

/** Uses each entry point, and gives a line that says what came of it. */
export async function check(folder = '', options = {}) {
  try {
    await fl.init({ threads: 2 });
    const model = await fl.loadModel(`${folder}/counter.onnx`, options);
    const { y } = await model.run({ count: fl.tensor(3n), x: fl.tensor(0) });
    const reply = await chat(`${folder}/tiny.gguf`, options);
    const translator = await loadTranslator(`${folder}/marian`, options);
    const german = await translator.translate('Two.', { prefix: '>>deu<<' });
    return `y=${y.mul(2).item()} weight=${train()} ${reply} ${german} threads=${fl.info().threads}`;
  } catch (error) {
    return String(error);
  }
}
