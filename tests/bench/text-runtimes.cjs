// Each runtime gives a loader of language models. Of a model, `predict(prompt)` gives the likeliest
// next tokens as [id, probability]. `complete(prompt, count)` generates greedily from an empty cache,
// and gives the milliseconds to the first token, and for each of the others.

const TOP = 40;

async function timed(tokens, count) {
  const start = performance.now();
  const times = [];
  for await (const token of tokens) {
    if (times.push({ token, at: performance.now() }) === count) break;
  }
  if (times.length < count) throw new Error(`generation ended after ${times.length} tokens`);
  const [first, last] = [times[0].at, times.at(-1).at];
  return { prompt: first - start, token: (last - first) / (count - 1) };
}

const blobsOf = async (url) => [await (await fetch(url)).blob()];

const TEXT_RUNTIMES = {
  fourlane:
    ({ loadLanguageModel }) =>
    async (source, contextLength) => {
      const llm = await loadLanguageModel(source, { contextLength, cache: false });
      return {
        async predict(prompt) {
          const last = (await llm.logits(await llm.tokenize(prompt))).softmax(-1).toArray().at(-1);
          return [...last.entries()].sort((a, b) => b[1] - a[1]).slice(0, TOP);
        },
        complete(prompt, count) {
          llm.reset();
          return timed(
            llm.generate(prompt, { maxTokens: count, temperature: 0, ignoreEos: true }),
            count,
          );
        },
        release: () => llm.dispose(),
      };
    },

  wllama2:
    ({ Wllama, LoggerWithoutDebug }, threads) =>
    async (url, contextLength) => {
      const builds = ['single-thread/wllama.wasm', 'multi-thread/wllama.wasm'];
      const paths = Object.fromEntries(builds.map((name) => [name, `/wllama2/esm/${name}`]));
      const llm = new Wllama(paths, { suppressNativeLog: true, logger: LoggerWithoutDebug });
      await llm.loadModel(await blobsOf(url), { n_ctx: contextLength, n_threads: threads });
      if (llm.getNumThreads() !== threads) throw new Error('wllama could not start its threads');
      // The loop of its createCompletion, which cannot be told to ignore the end of the text.
      async function* generate(prompt) {
        await llm.kvClear();
        await llm.samplingInit({ temp: 0 });
        for (let next = await llm.tokenize(prompt); ;) {
          await llm.decode(next, {});
          next = [(await llm.samplingSample()).token];
          yield next[0];
        }
      }
      return {
        async predict(prompt) {
          await generate(prompt).next();
          return (await llm.getLogits(TOP)).map(({ token, p }) => [token, p]);
        },
        complete: (prompt, count) => timed(generate(prompt), count),
        release: () => llm.exit(),
      };
    },

  wllama3:
    ({ Wllama, LoggerWithoutDebug }, threads) =>
    async (url, contextLength) => {
      const paths = { default: '/wllama3/esm/wasm/wllama.wasm' };
      const llm = new Wllama(paths, { suppressNativeLog: true, logger: LoggerWithoutDebug });
      llm.setCompat(null); // Its build for older browsers would come from a CDN.
      await llm.loadModel(await blobsOf(url), {
        n_ctx: contextLength,
        n_threads: threads,
        n_gpu_layers: 0,
        n_parallel: 1,
      });
      if (llm.getNumThreads() !== threads) throw new Error('wllama could not start its threads');
      const greedy = { temperature: 0, ignore_eos: true, cache_prompt: false };
      return {
        async predict(prompt) {
          const options = { ...greedy, prompt, max_tokens: 1, logprobs: TOP };
          const [{ logprobs }] = (await llm.createCompletion(options)).choices;
          return logprobs.content[0].top_logprobs.map(({ id, logprob }) => [id, Math.exp(logprob)]);
        },
        async complete(prompt, count) {
          const { timings } = await llm.createCompletion({ ...greedy, prompt, max_tokens: count });
          return { prompt: timings.prompt_ms, token: timings.predicted_ms / (count - 1) };
        },
        release: () => llm.exit(),
      };
    },

  native:
    ({ getLlama }, threads) =>
    async (modelPath, contextSize) => {
      const llama = await getLlama({
        gpu: false,
        build: 'never',
        maxThreads: threads,
        logLevel: 'error',
      });
      const model = await llama.loadModel({ modelPath });
      const sequence = (await model.createContext({ contextSize, threads })).getSequence();
      return {
        async predict(prompt) {
          await sequence.clearHistory();
          const tokens = model.tokenize(prompt);
          const last = [tokens.pop(), { generateNext: { probabilities: true } }];
          const outputs = await sequence.controlledEvaluate([...tokens, last]);
          return [...outputs.at(-1).next.probabilities].slice(0, TOP);
        },
        async complete(prompt, count) {
          await sequence.clearHistory();
          return timed(
            sequence.evaluate(model.tokenize(prompt), { temperature: 0, yieldEogToken: true }),
            count,
          );
        },
        release: () => llama.dispose(),
      };
    },
};

module.exports = { TEXT_RUNTIMES };
