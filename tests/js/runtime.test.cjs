const { spawn } = require('node:child_process');
const { once } = require('node:events');
const { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } = require('node:fs');
const { tmpdir } = require('node:os');
const { join } = require('node:path');
const { pathToFileURL } = require('node:url');

const fl = require('fourlane');

const { COUNTER } = require('../support/counter.cjs');
const { fourlaneError } = require('../support/expectations.cjs');
const { runScript } = require('../support/script.cjs');
const { TRANSFORMERS } = require('../support/transformers.cjs');

const build = parseInt(process.versions.node) > 20 ? 'relaxed' : 'simd128';
const counting = (count) => ({ count: fl.tensor(count), x: fl.tensor(0) });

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
  expect(first).toEqual({ build, threads: 3, threadsReason: 'set by the threads option' });
  expect([second, fl.info()]).toEqual([first, first]);
  await expect(fl.init({ threads: 1 })).rejects.toEqual(
    fourlaneError('invalid_argument', /shutdown/),
  );
});

test.each([{ threads: 0 }, { threads: 1.5 }, { build: 'avx2' }, { wasm: 1 }])(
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

test('shutdown ends the worker and its calls, and the next model gets a new one', async () => {
  const model = await fl.loadModel(COUNTER, { worker: true });
  const endless = model.run(counting(2n ** 60n));
  fl.shutdown();
  await expect(endless).rejects.toEqual(fourlaneError('disposed', /disposed/));
  const next = await fl.loadModel(COUNTER, { worker: true });
  model.dispose();
  expect((await next.run(counting(3n))).y.item()).toBe(3);
});

test('a shutdown during init does not disturb the next init', async () => {
  const abandoned = fl.init({ threads: 2 });
  fl.shutdown();
  await Promise.all([abandoned, fl.init({ threads: 1 })]);
  expect([fl.info().threads, fl.tensor(1).add(1).item()]).toEqual([1, 2]);
});

describe('the wasm option', () => {
  const path = require.resolve(`fourlane/wasm/${build}.wasm`);
  const bytes = readFileSync(path);

  test.each([
    ['a path', () => path],
    ['a file URL', () => pathToFileURL(path)],
    ['a URL to fetch', () => `data:application/wasm;base64,${bytes.toString('base64')}`],
    ['bytes', () => bytes],
    ['a module', () => new WebAssembly.Module(bytes)],
  ])('takes %s', async (_, wasm) => {
    expect(await fl.init({ wasm: wasm(), threads: 2 })).toEqual({
      build,
      threads: 1,
      threadsReason: expect.stringMatching(/without threads/),
    });
    expect(fl.tensor(1).add(1).item()).toBe(2);
  });

  test('runs a build with threads on them', async () => {
    const wasm = require.resolve(`fourlane/wasm/${build}-threads.wasm`);
    expect(await fl.init({ wasm, threads: 2 })).toMatchObject({ threads: 2 });
  });

  test('refuses a wasm that does not fit, and says why', async () => {
    const refuses = (options, code, message) =>
      expect(fl.init(options)).rejects.toEqual(fourlaneError(code, message));
    const older = Buffer.concat([bytes.subarray(0, -1), Buffer.from('x')]);
    await refuses({ wasm: older }, 'invalid_argument', /from Fourlane .*x, but this is/);
    await refuses({ wasm: bytes.subarray(0, 8) }, 'invalid_argument', /not one of Fourlane's/);
    await refuses({ wasm: bytes.subarray(0, 999) }, 'load_failed', /the wasm bytes: /);
    await refuses({ wasm: 'absent.wasm' }, 'load_failed', /absent\.wasm: ENOENT/);
    const other = build === 'relaxed' ? 'simd128' : 'relaxed';
    await refuses({ wasm: bytes, build: other }, 'invalid_argument', /but the wasm is/);
    await fl.init();
    await refuses({ wasm: bytes }, 'invalid_argument', /shutdown/);
  });
});

test.each([1, 2])('on %i threads, the heap starts small and keeps to a host limit', (threads) => {
  const [initial, refused, sum] = runScript(
    `await fl.init({ threads: ${threads} });
    const initial = fl.memory().heapBytes;
    let refused;
    try { fl.ones([2 ** 27]); } catch (error) { refused = error.code; }
    return [initial, refused, fl.ones([2 ** 24]).sum().item()];`,
    [
      '--import',
      `data:text/javascript,${encodeURIComponent(`WebAssembly.Memory = new Proxy(WebAssembly.Memory, {
        construct(Memory, [sizes]) {
          if (sizes.maximum > 5000) throw new RangeError('Out of memory');
          return new Memory(sizes);
        },
      });`)}`,
    ],
  );
  expect(initial).toBeLessThan(8 * 2 ** 20);
  expect([refused, sum]).toEqual(['out_of_memory', 2 ** 24]);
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

test('with threads and the worker, a script still outlives the reader of its output', async () => {
  const source = `import * as fl from 'fourlane';
    await fl.init({ threads: 2 });
    await fl.loadModel(${JSON.stringify(TRANSFORMERS[0].path)}, { worker: true });
    console.log('unread');`;
  const child = spawn(process.execPath, ['--input-type=module', '-e', source], { cwd: __dirname });
  child.stdout.destroy();
  expect(await once(child, 'exit')).toEqual([0, null]);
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

  test('the wasm option needs no file of the package, in the worker either', async () => {
    const copy = require(join(folder, 'node.cjs'));
    const path = join(folder, `wasm/${build}.wasm`);
    const wasm = readFileSync(path);
    for (const name of [path, path.replace('.wasm', '-threads.wasm')]) rmSync(name);
    await expect(copy.loadModel(COUNTER, { worker: true })).rejects.toEqual(
      fourlaneError('load_failed', /\.wasm: ENOENT/),
    );
    await copy.init({ wasm });
    const model = await copy.loadModel(COUNTER, { worker: true });
    expect((await model.run({ count: copy.tensor(3n), x: copy.tensor(0) })).y.item()).toBe(3);
    copy.shutdown();
  });

  test('threads that cannot start fall back to one', async () => {
    const copy = require(join(folder, 'node.cjs'));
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
