// The core tests in a form that needs no Jest and no Node, for other hosts. Each check gives a list
// of the problems that it found, and how many cases it ran.

const { CASES, difference, GRADIENTS, runnerFor, VALUES } = require('./op-table.cjs');
const { runFourlane } = require('./runners.cjs');
const { ARRAYS, relativeError } = require('./values.cjs');

/** JSON that keeps typed arrays, by their bytes. */
const encode = (value) =>
  JSON.stringify(value, function (key, item) {
    const array = this[key];
    if (!ArrayBuffer.isView(array)) return item;
    const bytes = Buffer.from(array.buffer, array.byteOffset, array.byteLength);
    return { array: array[Symbol.toStringTag], base64: bytes.toString('base64') };
  });

function fromBase64(text) {
  const letters = atob(text);
  return new Uint8Array(letters.length).map((_, i) => letters.charCodeAt(i));
}

const decode = (text) =>
  JSON.parse(text, (_, item) => {
    if (item?.base64 === undefined) return item;
    const Kind = Object.values(ARRAYS).find(({ name }) => name === item.array);
    return new Kind(fromBase64(item.base64).buffer);
  });

async function survey(items, check) {
  const problems = [];
  for (const item of items) {
    try {
      const problem = await check(item);
      if (problem !== undefined) problems.push(`${item.name}: ${problem}`);
    } catch (error) {
      problems.push(`${item.name}: ${error}`);
    }
  }
  return { count: items.length, problems };
}

async function checkOps(fl) {
  const { call, gradients, make, read, watched } = runnerFor(fl);
  return survey(CASES, (item) =>
    fl.scope(() => {
      const inputs = item.inputs.map(make);
      const values = [...call(item, inputs), ...inputs].map(read);
      const slopes = item.gradients && gradients(item, item.inputs.map(make)).map(read);
      return (
        difference(values, [...item.outputs, ...item.after], VALUES) ??
        (slopes && difference(slopes, watched(item, item.gradients), GRADIENTS))
      );
    }),
  );
}

function checkModels(fl, models, worker) {
  return survey(models, async ({ bytes, inputs, outputs }) => {
    const model = await fl.loadModel(bytes, { worker });
    const found = await runFourlane(fl, model, inputs).finally(() => model.dispose());
    const wrong = Object.entries(outputs).find(
      ([name, { dtype, shape, data }]) =>
        `${found[name].dtype}${found[name].shape}` !== `${dtype}${shape}` ||
        !(relativeError(found[name].data, data) <= (dtype.startsWith('float') ? 1e-5 : 0)),
    );
    return wrong && `output ${wrong[0]} differs`;
  });
}

/** The tolerances are those of the decoders' own tests, with a float16 cache. */
function checkDecoders({ loadLanguageModel }, { ids, stride, files }, worker) {
  return survey(files, async ({ bytes, contextLength, logits, isQuantized }) => {
    const llm = await loadLanguageModel(bytes, { contextLength, worker });
    const all = await llm.logits(ids).finally(() => llm.dispose());
    const error = relativeError(
      all.data().filter((_, i) => i % stride === 0),
      logits,
    );
    return error < (isQuantized ? 0.03 : 2e-3) ? undefined : `the logits are off by ${error}`;
  });
}

/** Gives what became of an endless run, of a bad one, and of the next. */
async function interrupt(fl, model) {
  const run = (count, options) => model.run({ count: fl.tensor(count), x: fl.tensor(0) }, options);
  return [
    await run(2n ** 60n, { signal: AbortSignal.timeout(50) }).catch((error) => error.name),
    await run(1).catch((error) => error.code),
    (await run(3n)).y.item(),
  ];
}

/** `fixtures` is the encoded { counter, models, decoders }, each model with the outputs that it must give. */
async function runCoreChecks(fl, text, fixtures) {
  const { counter, models, decoders } = decode(fixtures);
  const { build, threads, threadsReason } = await fl.init({ threads: 2 });
  const report = { build, threads, threadsReason, ops: await checkOps(fl) };
  for (const worker of [false, true]) {
    // This one also keeps the worker from ending with each of the others.
    const model = await fl.loadModel(counter, { worker });
    report[worker ? 'inWorker' : 'onThread'] = {
      models: await checkModels(fl, models, worker),
      decoders: await checkDecoders(text, decoders, worker),
      interrupted: await interrupt(fl, model),
    };
  }
  fl.shutdown();
  await fl.init({ threads: 1 });
  return { ...report, afterShutdown: fl.tensor(1).add(1).item() };
}

module.exports = { encode, runCoreChecks };
