// A model ends while it works or loads. Each test has a process of its own, which fails on a
// rejection that nobody handles, and must exit by itself.

const { runScript } = require('../support/script.cjs');
const { MODELS } = require('./subjects.cjs');

const PRELUDE = `
  const { isDeepStrictEqual } = await import('node:util');
  const { setImmediate, setTimeout } = await import('node:timers/promises');
  const { loadAndCall, MODELS } = await import('./tests/memory/subjects.cjs');
  const MOMENTS = [() => {}, setImmediate, () => setTimeout(60)];
  const outcomeOf = (work) => work.then(() => 'done', (error) => error.code ?? String(error));`;

const NAMES = Object.keys(MODELS).filter((name) => MODELS[name].work);

describe.each([false, true])('with worker: %s', (worker) => {
  /** Gives what became of two calls at each moment, and whether all was well afterwards. */
  const interrupt = (name, end) =>
    runScript(`${PRELUDE}
      const options = { worker: ${worker} };
      const kind = MODELS['${name}'];
      const outcomes = [];
      let expected;
      for (const moment of MOMENTS) {
        // It keeps the worker, which would otherwise end with the model.
        const other = await kind.load(options);
        expected ??= await kind.call(other);
        const { liveBytes } = fl.memory();
        const subject = await kind.load(options);
        const calls = [kind.work(subject), kind.work(subject)].map(outcomeOf);
        await moment();
        ${end};
        outcomes.push(...(await Promise.all(calls)), await outcomeOf(kind.call(subject)));
        subject.dispose();
        const isRight = isDeepStrictEqual(await loadAndCall(kind, options), expected);
        while (fl.memory().liveBytes > liveBytes) await setTimeout(1);
        outcomes.push(isRight);
        other.dispose();
      }
      return outcomes;`);
  const EXPECTED = Array(3).fill(['disposed', 'disposed', 'disposed', true]).flat();

  test.each(NAMES)('%s is disposed of in mid-run', (name) => {
    expect(interrupt(name, 'subject.dispose()')).toEqual(EXPECTED);
  });

  test.each(NAMES)('the engine shuts down while %s runs', (name) => {
    expect(interrupt(name, 'fl.shutdown()')).toEqual(EXPECTED);
  });

  test('a stream alone is disposed of in mid-run', () => {
    expect(interrupt('a stream', 'subject.stream.dispose()')).toEqual(EXPECTED);
  });

  test('the engine shuts down while a model loads', () => {
    const outcomes = runScript(`${PRELUDE}
      const outcomes = [];
      for (const name of ['a transformer', 'a language model', 'a translator']) {
        const load = (onProgress) => loadAndCall(MODELS[name], { worker: ${worker}, onProgress });
        const atOnce = outcomeOf(load());
        fl.shutdown();
        outcomes.push(/^(done|disposed)$/.test(await atOnce));
        outcomes.push(await outcomeOf(load(() => fl.shutdown())), await outcomeOf(load()));
      }
      return outcomes;`);
    expect(outcomes).toEqual(Array(3).fill([true, 'disposed', 'done']).flat());
  });
});
