// Memory goes back to the system, though the program still refers to its model.

const { writeFileSync } = require('node:fs');
const { join } = require('node:path');

const { scratchFolder } = require('../support/folders.cjs');
const { model } = require('../support/onnx.cjs');
const { runScript } = require('../support/script.cjs');
const { scalar } = require('../support/values.cjs');
const { MODELS } = require('./subjects.cjs');

const BYTES = 2 ** 29;
const folder = scratchFolder();
const path = join(folder, 'hungry.onnx');

writeFileSync(
  path,
  model({ count: { dtype: 'float32', shape: [] } }, (g, count) =>
    g.ReduceMax(g.Range(scalar(0), count, scalar(1))),
  ),
);

describe.each([1, 2])('on %i threads', (threads) => {
  test.each([
    ['model.dispose()', true],
    ['fl.shutdown()', true],
    ['fl.shutdown()', false],
  ])('%s with worker: %s', (end, worker) => {
    const [used, left] = runScript(
      `await fl.init({ threads: ${threads} });
      const before = process.memoryUsage.rss();
      const added = () => process.memoryUsage.rss() - before;
      const model = (globalThis.kept = await fl.loadModel(${JSON.stringify(path)}, { worker: ${worker} }));
      await model.run({ count: fl.tensor(${BYTES / 4}) });
      const used = added();
      ${end};
      for (let tries = 0; tries < 200 && added() > ${BYTES / 8}; tries++) {
        await new Promise((resolve) => setTimeout(resolve, 50));
        ${worker ? '' : 'gc();'}
      }
      return [used, added()];`,
      ['--expose-gc'],
    );
    expect(used).toBeGreaterThan(BYTES * 0.9);
    expect(left).toBeLessThan(BYTES / 8);
  });
});

test.each(Object.keys(MODELS))('after shutdown, %s does not hold on to the heap', (name) => {
  const isCollected = runScript(
    `const { nativeOf } = await import('./tests/memory/heap.cjs');
    const { load, call } = (await import('./tests/memory/subjects.cjs')).MODELS['${name}'];
    await fl.init({ threads: 1 });
    await call((globalThis.kept = await load()));
    const heap = await nativeOf().then(({ wasmMemory }) => new WeakRef(wasmMemory));
    fl.shutdown();
    for (let tries = 0; tries < 100 && heap.deref(); tries++)
      await new Promise((resolve) => setTimeout(() => resolve(gc()), 20));
    return heap.deref() === undefined;`,
    ['--expose-gc'],
  );
  expect(isCollected).toBe(true);
});
