// Each kind of thing that a program loads, calls and disposes of.
// `load({ worker })` gives an object with `dispose`. `call` gives plain values, and leaves no tensor.
// `work`, where there is one, is a call that takes long or never ends.

const { join } = require('node:path');

const fl = require('fourlane');
const ort = require('fourlane/ort');
const { loadLanguageModel, loadTranslator } = require('fourlane/text');

const { COUNTER } = require('../support/counter.cjs');
const { collect, idsOf } = require('../support/generation.cjs');
const { gguf } = require('../support/gguf.cjs');
const { runFourlane } = require('../support/runners.cjs');
const { tinyModel } = require('../support/tiny-models.cjs');
const { TRANSFORMERS } = require('../support/transformers.cjs');
const { scalar } = require('../support/values.cjs');

const BERT = TRANSFORMERS.find(({ name }) => name === 'bert-sdpa-opset17.onnx');
const GGUF = gguf(tinyModel('llama', { type: 'q8_0' }));
const MARIAN = join(__dirname, '../fixtures/marian/merged');
const FOR_EVER = 2n ** 62n;
const GREEDY = { temperature: 0, ignoreEos: true };

const run = async (model, inputs) =>
  Object.values(await runFourlane(fl, model, inputs)).map(({ data }) => [...data]);
const counting = (count) => ({ count: scalar(count, 'int64'), x: scalar(1) });
const prompt = (length) => Array.from({ length }, (_, i) => (i * 7) % 200);

async function runSession({ session }, count) {
  const feeds = {
    count: new ort.Tensor('int64', [count], []),
    x: new ort.Tensor('float32', [1], []),
  };
  return (await session.run(feeds)).y.data[0];
}

const MODELS = {
  'a transformer': {
    load: (options) => fl.loadModel(BERT.bytes, { outputs: ['output'], ...options }),
    call: (model) => run(model, BERT.inputs),
  },
  'a model with a loop': {
    load: (options) => fl.loadModel(COUNTER, options),
    call: (model) => run(model, counting(3n)),
    work: (model) => run(model, counting(FOR_EVER)),
  },
  'a stream': {
    async load(options) {
      const model = await fl.loadModel(COUNTER, options);
      try {
        return { stream: model.stream({ feedback: { x: 'y' } }), dispose: () => model.dispose() };
      } catch (error) {
        model.dispose();
        throw error;
      }
    },
    async call({ stream }) {
      stream.reset();
      await run(stream, { count: scalar(2n, 'int64') });
      return run(stream, { count: scalar(3n, 'int64') });
    },
    work: ({ stream }) => run(stream, { count: scalar(FOR_EVER, 'int64') }),
  },
  'a session of fourlane/ort': {
    async load({ worker = false } = {}) {
      ort.env.wasm.proxy = worker;
      const session = await ort.InferenceSession.create(COUNTER);
      return { session, dispose: () => session.release() };
    },
    call: (subject) => runSession(subject, 3n),
    work: (subject) => runSession(subject, FOR_EVER),
  },
  'a language model': {
    load: (options) => loadLanguageModel(GGUF, { contextLength: 320, ...options }),
    async call(llm) {
      llm.reset();
      return idsOf(await collect(llm.generate(prompt(5), { ...GREEDY, maxTokens: 4 })));
    },
    async work(llm) {
      for (;;) await collect(llm.generate(prompt(260), GREEDY)).then(() => llm.reset());
    },
  },
  'a translator': {
    load: (options) => loadTranslator(MARIAN, options),
    call: (translator) => translator.translate('>>deu<< Nine one.', { beams: 2 }),
    async work(translator) {
      for (;;) await translator.translate('>>deu<< ' + 'Nine one seven. '.repeat(100));
    },
  },
};

const slope = fl.grad((x) => x.matmul(x).tanh().softmax(-1).square().sum());
const square = () => fl.arange(0, 1024).cast('float32').sin().reshape([32, 32]);
const nothing = () => ({ dispose() {} });

const EAGER = {
  gradients: { load: nothing, call: () => fl.scope(() => slope(square()).toArray()) },
  'a compiled function': {
    load: () => fl.compile(slope),
    call: (compiled) => fl.scope(() => [compiled(square()).toArray(), compiled.operations]),
  },
  'files of tensors': {
    load: nothing,
    call: () =>
      fl.scope(() => {
        const notes = 'é'.repeat(40_000);
        const x = fl.decodeNpy(fl.encodeNpy(square()));
        const { tensors, metadata } = fl.decodeSafetensors(fl.encodeSafetensors({ x }, { notes }));
        return [tensors.x.toArray(), metadata.notes === notes];
      }),
  },
};

async function loadAndCall({ load, call }, options) {
  const subject = await load(options);
  try {
    return await call(subject);
  } finally {
    subject.dispose();
  }
}

const SUBJECTS = { ...MODELS, ...EAGER };

module.exports = { loadAndCall, MODELS, SUBJECTS };
