// The built package in a plain module script, in Chromium.

const { writeFileSync } = require('node:fs');
const { join } = require('node:path');

const { ISOLATION, launchChromium, serve, STRICT_CSP } = require('../support/browser.cjs');
const { COUNTER } = require('../support/counter.cjs');
const { scratchFolder } = require('../support/folders.cjs');
const { TRANSFORMERS } = require('../support/transformers.cjs');
const { relativeError } = require('../support/values.cjs');

const DIST = join(__dirname, '../../dist');
const VIT = TRANSFORMERS.find(({ architecture }) => architecture === 'vit');
const folder = scratchFolder();
writeFileSync(join(folder, 'index.html'), '<!doctype html><link rel="icon" href="data:,">');
writeFileSync(join(folder, 'vit.onnx'), VIT.bytes);
writeFileSync(join(folder, 'counter.onnx'), COUNTER);

let browser;
const closers = [];
beforeAll(async () => (browser = await launchChromium()));
afterEach(() => Promise.all(closers.splice(0).map((close) => close())));
afterAll(() => browser.close());

/** A page with the package as `fl`. Uncaught errors fail the test. */
async function open(options, library = '/') {
  const server = await serve([folder, DIST], options);
  const page = await browser.newPage();
  const errors = [];
  page.on('pageerror', (error) => errors.push(error));
  closers.push(
    server.close,
    () => page.close(),
    () => expect(errors).toEqual([]),
  );
  await page.goto(server.url);
  await page.evaluate(async (url) => (globalThis.fl = await import(url)), `${library}web.mjs`);
  return page;
}

/** Runs the ViT block, and gives `info()` and the page's own heap size. */
async function runVit(page, { init, worker } = {}) {
  const { shape, data } = VIT.inputs.patches;
  const { output, ...rest } = await page.evaluate(
    async ({ init, worker, shape, values }) => {
      if (init) await fl.init(init);
      const model = await fl.loadModel('vit.onnx', { worker });
      const { output } = await model.run({ patches: fl.tensor(values, { shape }) });
      return { output: [...output.data()], ...fl.info(), heapBytes: fl.memory().heapBytes };
    },
    { init, worker, shape, values: [...data] },
  );
  expect(relativeError(output, VIT.outputs.output.data)).toBeLessThan(1e-5);
  return rest;
}

test('a model runs in a worker by default, and the page gets no heap of its own', async () => {
  const page = await open({ headers: ISOLATION });
  const cores = await page.evaluate(() => navigator.hardwareConcurrency);
  expect(await runVit(page)).toMatchObject({
    build: 'relaxed',
    threads: Math.min(cores, 8),
    heapBytes: 0,
  });
});

describe.each([true, false])('with worker: %s', (worker) => {
  test.each(['simd128', 'relaxed'])('%s runs on two threads under a strict CSP', async (build) => {
    const page = await open({
      headers: { ...ISOLATION, ...STRICT_CSP },
    });
    expect(await runVit(page, { init: { build, threads: 2 }, worker })).toMatchObject({
      build,
      threads: 2,
    });
  });

  test('a page that is not isolated runs on one thread, and says why', async () => {
    expect(await runVit(await open(), { worker })).toMatchObject({
      threads: 1,
      threadsReason: expect.stringMatching(/not cross-origin isolated/),
    });
  });

  test('a signal stops an endless run, and the model stays usable', async () => {
    const outcome = await (
      await open({ headers: ISOLATION })
    ).evaluate(async (worker) => {
      const model = await fl.loadModel('counter.onnx', { worker });
      const run = (count, options) =>
        model.run({ count: fl.tensor(count), x: fl.tensor(0) }, options);
      const stopped = await run(2n ** 60n, { signal: AbortSignal.timeout(50) }).catch(
        (error) => error.name,
      );
      const refused = await run(1).catch(
        (error) => error instanceof fl.FourlaneError && error.code,
      );
      return [stopped, refused, (await run(3n)).y.item()];
    }, worker);
    expect(outcome).toEqual(['TimeoutError', 'dtype_mismatch', 3]);
  });

  test('a missing wasm file is named', async () => {
    const page = await open({ refuse: ({ url }) => url.endsWith('.wasm') });
    const message = await page.evaluate(
      (worker) => fl.loadModel('vit.onnx', { worker }).catch((error) => error.message),
      worker,
    );
    expect(message).toMatch(/cannot load http.*relaxed\.wasm: HTTP 404/);
  });
});

test('eager ops use threads on the page itself, with the same bits as on one', async () => {
  const sums = await (
    await open({ headers: ISOLATION })
  ).evaluate(async () => {
    const x = fl.tensor(
      Float32Array.from({ length: 300 * 300 }, (_, i) => Math.sin(i)),
      { shape: [300, 300] },
    );
    const results = [];
    for (const threads of [1, 2]) {
      await fl.init({ threads });
      results.push([fl.info().threads, x.matmul(x).tanh().sum().item()]);
      fl.shutdown();
    }
    return results;
  });
  expect(sums).toEqual([
    [1, expect.any(Number)],
    [2, sums[0][1]],
  ]);
});

test('threads that cannot start fall back to one', async () => {
  const page = await open({
    headers: { ...ISOLATION, 'Content-Security-Policy': "worker-src 'none'" },
  });
  expect(await runVit(page, { init: { threads: 2 }, worker: false })).toMatchObject({
    threads: 1,
    threadsReason: expect.stringMatching(/could not start/),
  });
});

test('the package works from another origin, threads included', async () => {
  const cdn = await serve([DIST], { headers: { 'Access-Control-Allow-Origin': '*' } });
  closers.push(cdn.close);
  const policy = `script-src 'self' 'wasm-unsafe-eval' ${cdn.url}; worker-src blob: ${cdn.url}; connect-src 'self' ${cdn.url}`;
  const headers = { ...ISOLATION, 'Content-Security-Policy': policy };
  expect(await runVit(await open({ headers }, cdn.url), { init: { threads: 2 } })).toMatchObject({
    threads: 2,
  });
});

test.each(['a URL', 'bytes', 'a module'])('init takes %s, for the worker too', async (kind) => {
  const page = await open({ headers: ISOLATION, refuse: ({ url }) => url.endsWith('.wasm') });
  await page.evaluate(async (kind) => {
    const url = new URL('wasm/simd128-threads.wasm?mine', location.href);
    const bytes = await (await fetch(url)).arrayBuffer();
    const wasm = { 'a URL': url, bytes, 'a module': await WebAssembly.compile(bytes) }[kind];
    await fl.init({ wasm, threads: 2 });
  }, kind);
  expect(await runVit(page)).toMatchObject({ build: 'simd128', threads: 2 });
});

test('an HTML page in place of the wasm is named as one', async () => {
  const page = await open();
  expect(await page.evaluate(() => fl.init({ wasm: '/index.html' }).catch(String))).toMatch(
    /cannot load \/index\.html: .*HTML page/,
  );
});

test("a worker's script that is missing is named", async () => {
  const page = await open({ refuse: ({ url }) => url.endsWith('web-worker.js') });
  expect(await page.evaluate(() => fl.loadModel('vit.onnx').catch(String))).toMatch(
    /the worker failed: cannot start a worker from http.*web-worker\.js/,
  );
});

test('a worker that fails in mid-run rejects its calls, and the next model gets a new one', async () => {
  const page = await open();
  await page.evaluate(async () => {
    const model = await fl.loadModel('counter.onnx');
    const run = () => model.run({ count: fl.tensor(2n ** 60n), x: fl.tensor(0) }).catch(String);
    globalThis.runs = Promise.all([run(), run()]);
  });
  await page.workers()[0].evaluate(() => void setTimeout(() => reportError(new Error('broken'))));
  expect(await page.evaluate('runs')).toEqual(
    Array(2).fill(expect.stringMatching(/the worker failed: .*broken/)),
  );
  await runVit(page);
});

test.each(['model.dispose()', 'fl.shutdown()'])(
  '%s ends the worker and its threads',
  async (end) => {
    const page = await open({ headers: ISOLATION });
    await page.evaluate(async () => (globalThis.model = await fl.loadModel('counter.onnx')));
    expect(page.workers()).not.toEqual([]);
    await page.evaluate(end);
    while (page.workers().length > 0) await page.waitForTimeout(50);
  },
);
