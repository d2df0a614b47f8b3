const { cpSync, mkdtempSync, rmSync, writeFileSync } = require('node:fs');
const { tmpdir } = require('node:os');
const { join } = require('node:path');

const fl = require('fourlane');

const { fourlaneError } = require('../support/expectations.cjs');
const { runScript } = require('../support/script.cjs');
const { TRANSFORMERS } = require('../support/transformers.cjs');

afterEach(() => fl.shutdown());

test('tensors can be made and read before init, but ops say what is missing', async () => {
  const x = fl.tensor([[1, 2]]);
  expect(x.toArray()).toEqual([[1, 2]]);
  expect(() => x.add(1)).toThrow(fourlaneError('not_initialized', /await init\(\)/));
  await fl.init();
  expect(x.add(1).toArray()).toEqual([[2, 3]]);
});

test('init picks the build by feature test, and is idempotent', async () => {
  const [first, second] = await Promise.all([fl.init({ threads: 3 }), fl.init()]);
  const build = parseInt(process.versions.node) > 20 ? 'relaxed' : 'simd128';
  expect(first).toEqual({ build, threads: 3, threadsReason: 'set by the threads option' });
  expect([second, fl.info()]).toEqual([first, first]);
  await expect(fl.init({ threads: 1 })).rejects.toEqual(
    fourlaneError('invalid_argument', /shutdown/),
  );
});

test.each([{ threads: 0 }, { threads: 1.5 }, { build: 'avx2' }])(
  'init refuses %p',
  async (options) => {
    await expect(fl.init(options)).rejects.toEqual(fourlaneError('invalid_argument', /^init: /));
  },
);

test('tensors outlive shutdown, and models do not', async () => {
  const model = await fl.loadModel(
    TRANSFORMERS.find(({ architecture }) => architecture === 'vit').path,
  );
  const x = fl.tensor([1, 2]).mul(2);
  const reversed = x.slice([null, null, -1]);
  fl.shutdown();
  expect(reversed.toArray()).toEqual([4, 2]);
  expect(fl.memory()).toEqual({ heapBytes: 0, liveBytes: 0, tensors: 0 });
  await fl.init({ threads: 1 });
  expect(x.add(1).toArray()).toEqual([3, 5]);
  await expect(model.run({ patches: x })).rejects.toEqual(fourlaneError('disposed', /disposed/));
});

test('a script exits by itself, sets no globals, and has one runtime for import and require', () => {
  expect(
    runScript(`
    const before = Object.keys(globalThis).length;
    await fl.init({ threads: 2 });
    await fl.loadModel(${JSON.stringify(TRANSFORMERS[0].path)}, { worker: true });
    const required = (await import('node:module')).createRequire(process.cwd() + '/')('fourlane');
    return [required.info().threads, Object.keys(globalThis).length - before];
  `),
  ).toEqual([2, 0]);
});

describe('a damaged installation', () => {
  let folder;
  beforeEach(() => {
    folder = mkdtempSync(join(tmpdir(), 'fourlane-'));
    cpSync(join(__dirname, '../../dist'), folder, { recursive: true });
  });
  afterEach(() => rmSync(folder, { recursive: true }));

  test('a bad wasm file is named', async () => {
    for (const build of ['simd128', 'relaxed'])
      writeFileSync(join(folder, `wasm/${build}.wasm`), '<html>');
    await expect(require(join(folder, 'node.cjs')).init({ threads: 1 })).rejects.toEqual(
      fourlaneError('load_failed', /\.wasm: .*magic/),
    );
  });

  test('threads that cannot start fall back to one', async () => {
    const copy = require(join(folder, 'node.cjs'));
    const { build } = await fl.init();
    // This thread has the glue in its module cache; new threads will not find it.
    require(join(folder, `wasm/${build}-threads.cjs`));
    writeFileSync(join(folder, `wasm/${build}-threads.cjs`), 'throw new Error("no threads today")');
    expect(await copy.init({ threads: 2 })).toMatchObject({
      threads: 1,
      threadsReason: expect.stringMatching(/no threads today/),
    });
    expect(copy.tensor(1).expand([1e6]).tanh().round().sum().item()).toBe(1e6);
    copy.shutdown();
  });

  test('a worker that dies rejects its calls', async () => {
    writeFileSync(join(folder, 'node-worker.cjs'), 'process.exit(3)');
    const loading = require(join(folder, 'node.cjs')).loadModel(TRANSFORMERS[0].path, {
      worker: true,
    });
    await expect(loading).rejects.toEqual(fourlaneError('worker_failed', /code 3/));
  });
});
