// What is done with the models, on either runtime. Each task runs in a process of its own.

const { fork } = require('node:child_process');

const { scalar, value } = require('../support/values.cjs');
const { cacheNames, caches, DECODERS } = require('./decoders.cjs');
const { pathOf, row } = require('./inputs.cjs');
const RUNTIMES = require('./runtimes.cjs');

const FRAME = 512;
const CONTEXT = 64;

const ones = (length) => row(Array(length).fill(1));
const argmax = (data) => data.reduce((best, element, i) => (element > data[best] ? i : best), 0);
const lastRow = ({ data, shape }) => data.slice(-shape.at(-1));

/**
 * Decodes greedily, and gives the logits of each step. Given `follow`, it goes on from those tokens
 * instead of its own, so that a near tie cannot send two runs different ways.
 */
async function decode(step, { prompt, limit, end, follow }) {
  const logits = [];
  for (let ids = prompt; logits.length < (follow?.length ?? limit) && (follow || ids[0] !== end);) {
    logits.push(lastRow((await step(ids)).logits));
    ids = [follow?.[logits.length - 1] ?? argmax(logits.at(-1))];
  }
  return logits;
}

const TASKS = {
  /** Gives the outputs for all the sets of inputs, in one list. */
  async run(load, { file, inputs }) {
    const model = await load(file);
    const results = [];
    for (const each of inputs) results.push(...Object.values(await model.run(each)));
    return results;
  },

  /** Gives the probability of speech in each frame. */
  async detectVoice(load, { file, samples }) {
    const state = value('float32', [2, 1, 128], Array(256).fill(0));
    const step = (await load(file)).stream([['stateN', 'state']], { state });
    const probabilities = [];
    for (let at = 0; at + CONTEXT + FRAME <= samples.length; at += FRAME) {
      const input = value('float32', [1, CONTEXT + FRAME], samples.slice(at, at + CONTEXT + FRAME));
      probabilities.push((await step({ input, sr: scalar(16000, 'int64') })).output.data[0]);
    }
    return probabilities;
  },

  async continueText(load, { file, ...options }) {
    const step = (await load(file)).stream(
      cacheNames(DECODERS.gpt2, ''),
      caches(DECODERS.gpt2, '', 0),
    );
    let length = 0;
    return decode((ids) => {
      const position_ids = row(ids.map(() => length++));
      return step({ input_ids: row(ids), position_ids, attention_mask: ones(length) });
    }, options);
  },

  /** The first step of a merged decoder fills the encoder's cache, which the others only read. */
  async translate(load, { encoder, file, architecture, source, ...options }) {
    const decoder = DECODERS[architecture];
    const { last_hidden_state: encoded } = await (await load(encoder)).run(source);
    const step = (await load(file)).stream(
      cacheNames(decoder, 'decoder.'),
      caches(decoder, 'decoder.', 0),
    );
    const constants = {
      encoder_hidden_states: encoded,
      ...(source.attention_mask && { encoder_attention_mask: source.attention_mask }),
      ...caches(decoder, 'encoder.', 0),
    };
    let isCached = false;
    const logits = await decode(async (ids) => {
      const use_cache_branch = value('bool', [1], [isCached]);
      const outputs = await step({ input_ids: row(ids), use_cache_branch, ...constants });
      if (!isCached)
        for (const [from, to] of cacheNames(decoder, 'encoder.')) constants[to] = outputs[from];
      isCached = true;
      return outputs;
    }, options);
    return { encoded, logits };
  },
};

/** Gives the result of a task on `runtime`, which is 'fourlane' or 'ort'. */
function perform(runtime, task, options) {
  return new Promise((resolve, reject) => {
    const child = fork(__filename, { serialization: 'advanced' });
    child.on('exit', (code) => reject(new Error(`${task} on ${runtime} ended with ${code}`)));
    child.on('message', ({ result, error }) => {
      if (error) reject(new Error(`${task} on ${runtime}: ${error}`));
      else resolve(result);
      child.kill();
    });
    child.send({ runtime, task, options });
  });
}

if (require.main === module) {
  process.on('message', async ({ runtime, task, options }) => {
    const load = await RUNTIMES[runtime]();
    try {
      process.send({ result: await TASKS[task]((file) => load(pathOf(file)), options) });
    } catch (error) {
      process.send({ error: String(error) });
    }
  });
}

module.exports = { argmax, FRAME, perform };
