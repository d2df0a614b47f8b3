const { writeFileSync } = require('node:fs');
const { createServer } = require('node:http');
const { join } = require('node:path');
const { pathToFileURL } = require('node:url');

const { COUNTER } = require('../support/counter.cjs');
const { fourlaneError } = require('../support/expectations.cjs');
const { scratchFolder } = require('../support/folders.cjs');
const fl = require('../support/fourlane.cjs');
const { graph, model } = require('../support/onnx.cjs');
const { ints, random, value } = require('../support/values.cjs');

const ROWS = { dtype: 'float32', shape: ['rows', 2] };
const WEIGHT = value('float32', [2, 4], [1, 0, 1, 2, 0, 1, 1, 3]);
const BYTES = model({ a: ROWS, b: ROWS }, (g, a, b) =>
  g.MatMul(g.Add(a, b, { name: 'total' }), WEIGHT, { name: 'y' }),
);

async function expectWorking(loaded) {
  const a = fl.tensor([[1, 2]]);
  expect((await loaded.run({ a, b: a })).y.toArray()).toEqual([[2, 4, 6, 16]]);
  expect(a.toArray()).toEqual([[1, 2]]);
}

const folder = scratchFolder();
const path = join(folder, 'my modèl.onnx');
writeFileSync(path, BYTES);

let stalledClosed;
const server = createServer((request, response) => {
  if (request.url === '/model') return response.end(BYTES);
  if (request.url.startsWith('/absent')) return response.writeHead(404).end();
  response.writeHead(200, { 'Content-Length': BYTES.length }).write(BYTES.subarray(0, 60));
  if (request.url === '/broken') return setTimeout(() => response.destroy(), 20);
  return (stalledClosed = new Promise((resolve) => response.on('close', resolve)));
});
const urlOf = (name) => `http://127.0.0.1:${server.address().port}/${name}`;
beforeAll(() => new Promise((resolve) => server.listen(0, '127.0.0.1', resolve)));
afterAll(() => server.close().closeAllConnections());

describe.each([false, true])('with worker: %s', (worker) => {
  const load = (source, options) => fl.loadModel(source, { worker, ...options });
  let shared;
  beforeAll(async () => (shared = await load(BYTES)));
  afterAll(() => shared.dispose());

  test.each([
    ['a path', () => path],
    ['a file URL', () => pathToFileURL(path)],
    ['an HTTP URL', () => urlOf('model')],
    ['a Response', () => fetch(urlOf('model'))],
    ['a Blob', () => new Blob([BYTES])],
    ['an ArrayBuffer', () => BYTES.buffer],
    ['a Buffer at an offset', () => Buffer.concat([Buffer.alloc(3), BYTES]).subarray(3)],
  ])('loads from %s', async (_, source) => {
    const onProgress = jest.fn();
    const loaded = await load(await source(), { onProgress });
    await expectWorking(loaded);
    expect(onProgress).toHaveBeenLastCalledWith({ loaded: BYTES.length, total: BYTES.length });
    loaded.dispose();
  });

  test('describes its inputs and outputs, and gives other tensors by name', async () => {
    expect(shared.inputs).toEqual([
      { name: 'a', ...ROWS },
      { name: 'b', ...ROWS },
    ]);
    expect(shared.outputs).toEqual([{ name: 'y', dtype: 'float32' }]);
    const partial = await load(BYTES, { outputs: ['total'] });
    const { total } = await partial.run({
      a: fl.tensor([[1], [2]]).transpose(),
      b: fl.tensor([[3, 4]]),
    });
    expect([total.toArray(), partial.operations]).toEqual([[[4, 6]], ['add']]);
    partial.dispose();
  });

  const x = { x: ROWS };
  const branch = () => graph({}, (h) => h.ImageDecoder('x'));
  test.each([
    ['a cut-off file', () => BYTES.subarray(0, 70), 'invalid_model', /cut off/],
    ['a cut-off stream', () => new Response(BYTES.subarray(0, -3)), 'invalid_model', /cut off/],
    ['an empty file', () => new Uint8Array(), 'invalid_model', /empty/],
    [
      'an HTML page',
      () => Buffer.from('\n<!DOCTYPE html><title>Not found</title>'),
      'invalid_model',
      /HTML/,
    ],
    [
      'a Git LFS pointer',
      () => Buffer.from('version https://git-lfs.github.com/spec/v1\n'),
      'invalid_model',
      /Git LFS pointer/,
    ],
    ['a missing file', () => join(folder, 'absent.onnx'), 'load_failed', /absent\.onnx: ENOENT/],
    ['an HTTP error', () => urlOf('absent?token=secret'), 'load_failed', /\/absent: HTTP 404/],
    [
      'a broken connection',
      () => urlOf('broken'),
      'load_failed',
      /\/broken: the download was cut off/,
    ],
    ['a number', () => 7, 'invalid_argument', /not Number/],
    [
      'unsupported operators, all at once',
      () =>
        model(x, (g) =>
          g.If(g.Frob(g.StringSplit(g.StringSplit('x')), { domain: 'my.domain' }), {
            then_branch: branch(),
            else_branch: branch(),
          }),
        ),
      'unsupported',
      /not supported: ImageDecoder, StringSplit, my\.domain\.Frob$/,
    ],
    [
      'an unknown attribute',
      () => model(x, (g) => g.Relu('x', { slope: 2, name: 'r' })),
      'unsupported',
      /Relu node "r": attribute "slope"/,
    ],
    [
      'an undefined value',
      () => model(x, (g) => g.Relu('z')),
      'invalid_model',
      /"z" is read before/,
    ],
    [
      'a weight of the wrong size',
      () => model(x, (g) => g.Add('x', { ...random([3]), shape: [2] })),
      'invalid_model',
      /float32 \[2\] but has 12 bytes/,
    ],
    [
      'external data without a location',
      () =>
        model(x, (g) => g.Add('x', { dtype: 'float32', shape: [2], proto: { dataLocation: 1 } })),
      'invalid_model',
      /must be a file within/,
    ],
    ['an ancient opset', () => model(x, (g) => g.Relu('x'), 6), 'unsupported', /opset 6/],
  ])('refuses %s, and frees what it had loaded', async (_, source, code, message) => {
    const { liveBytes } = fl.memory();
    await expect(load(source())).rejects.toEqual(fourlaneError(code, message));
    expect(fl.memory().liveBytes).toBeLessThanOrEqual(liveBytes);
    await expectWorking(shared);
  });

  const rows = (count, width = 2) => fl.tensor(0).expand([count, width]);
  test.each([
    [
      'a missing input',
      () => ({ a: rows(1) }),
      'invalid_argument',
      /input "b" is missing; the inputs are: a, b/,
    ],
    [
      'an extra input',
      () => ({ a: rows(1), b: rows(1), c: rows(1) }),
      'invalid_argument',
      /no input "c"/,
    ],
    [
      'an array',
      () => ({ a: [[1, 2]], b: rows(1) }),
      'invalid_argument',
      /"a" must be a tensor, not Array/,
    ],
    [
      'a wrong dtype',
      () => ({ a: rows(1).cast('int32'), b: rows(1) }),
      'dtype_mismatch',
      /"a" must be float32, not int32/,
    ],
    [
      'a wrong shape',
      () => ({ a: rows(1), b: rows(1, 3) }),
      'shape_mismatch',
      /"b" must have shape \[rows,2\], not \[1,3\]/,
    ],
    [
      'sizes that conflict',
      () => ({ a: rows(2), b: rows(3) }),
      'shape_mismatch',
      /rows is 2 in input "a" but 3 in input "b": Add node "total": add: /,
    ],
  ])('refuses to run with %s, and the next call works', async (_, inputs, code, message) => {
    await expect(shared.run(inputs())).rejects.toEqual(fourlaneError(code, message));
    await expectWorking(shared);
  });

  test('a signal stops a download and closes its connection', async () => {
    const controller = new AbortController();
    const loading = load(urlOf('stalled'), {
      signal: controller.signal,
      onProgress: () => controller.abort('enough'),
    });
    await expect(loading).rejects.toBe('enough');
    await stalledClosed;
    await expect(load(BYTES, { signal: controller.signal })).rejects.toBe('enough');
  });

  test("a Response's clone keeps its bytes", async () => {
    const response = await fetch(urlOf('model'));
    const clone = response.clone();
    (await load(response)).dispose();
    expect([...new Uint8Array(await clone.arrayBuffer())]).toEqual([...BYTES]);
  });

  test('a signal cancels a stalled Response', async () => {
    let cancel;
    const cancelled = new Promise((resolve) => (cancel = resolve));
    const body = new ReadableStream({
      start: (stream) => stream.enqueue(BYTES.slice(0, 60)),
      cancel,
    });
    const controller = new AbortController();
    const onProgress = () => setTimeout(() => controller.abort('enough'), 10);
    await expect(load(new Response(body), { signal: controller.signal, onProgress })).rejects.toBe(
      'enough',
    );
    await cancelled;
  });

  test('a Split whose parts do not add up is an error', async () => {
    const split = await load(model(x, (g) => g.Split('x', ints(2, 2), { outputs: 2 })));
    await expect(split.run({ x: rows(6) })).rejects.toEqual(
      fourlaneError('shape_mismatch', /^Split node.*\[6,2\] to \[4,2\]/),
    );
    split.dispose();
  });

  test('a signal stops an endless loop, and the runs queued behind it go on', async () => {
    const counter = await load(COUNTER);
    const run = (count, options) =>
      fl.scope(() => [counter.run({ count: fl.tensor(count), x: fl.tensor(0) }, options)])[0];
    const [endless, ...others] = [
      run(2n ** 60n, { signal: AbortSignal.timeout(50) }),
      run(3n),
      run(5n),
    ];
    await expect(endless).rejects.toMatchObject({ name: 'TimeoutError' });
    expect((await Promise.all(others)).map(({ y }) => y.item())).toEqual([3, 5]);

    const interrupted = run(2n ** 60n);
    setTimeout(() => counter.dispose(), 30);
    await expect(interrupted).rejects.toEqual(fourlaneError('disposed', /model/));
    await expect(run(1n)).rejects.toEqual(fourlaneError('disposed', /model/));
    await expectWorking(shared);
  });
});

test('a load whose engine cannot start closes its connection', async () => {
  fl.shutdown();
  stalledClosed = undefined;
  fl.init({ wasm: new Uint8Array(8) }).catch(() => undefined);
  await expect(fl.loadModel(urlOf('stalled'))).rejects.toThrow(/the wasm bytes/);
  await expect(stalledClosed).resolves.toBeUndefined();
});
