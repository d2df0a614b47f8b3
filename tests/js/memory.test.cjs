const { fourlaneError } = require('../support/expectations.cjs');
const fl = require('../support/fourlane.cjs');
const { runScript } = require('../support/script.cjs');

afterEach(() => expect(fl.memory()).toMatchObject({ tensors: 0, liveBytes: 0 }));

test('dispose frees storage with its last view', () => {
  const base = fl.tensor([1, 2, 3, 4]);
  const view = base.reshape([2, 2]);
  expect(fl.memory()).toMatchObject({ tensors: 2, liveBytes: 16 });
  base.dispose();
  base.dispose();
  expect(view.toArray()).toEqual([
    [1, 2],
    [3, 4],
  ]);
  expect(() => base.add(1)).toThrow(fourlaneError('disposed', /^add: /));
  expect(() => base.data()).toThrow(fourlaneError('disposed', /^data: /));
  view[Symbol.dispose]();
});

test('scope keeps what it returns, and hands that to the scope outside', () => {
  let inner;
  const kept = fl.scope(() => {
    inner = fl.scope(() => fl.tensor([1]).add(1));
    return { list: [new Map([['x', inner.mul(3)]])] };
  });
  expect(inner.disposed).toBe(true);
  expect(kept.list[0].get('x').item()).toBe(6);
  fl.dispose(kept);
});

test('scope frees everything on an error, and refuses async functions', () => {
  expect(() => fl.scope(() => fl.tensor([1]).matmul(fl.tensor([1, 2])))).toThrow(/inner sizes/);
  expect(() => fl.scope(async () => {})).toThrow(fourlaneError('invalid_argument', /async/));
  expect(() => fl.scope(() => Promise.resolve())).toThrow(
    fourlaneError('invalid_argument', /async/),
  );
});

test('a synchronous loop that never disposes stays bounded, and what it kept is intact', () => {
  expect(
    runScript(`
    await fl.init();
    const x = fl.tensor(new Float32Array(2 ** 18).fill(1));
    const kept = [];
    let peak = 0;
    for (let i = 0; i < 5000; i++) {
      const y = x.mul(i);
      if (i % 1000 === 0) kept.push(y.slice([5, 7]));
      if (i % 100 === 0) peak = Math.max(peak, process.memoryUsage.rss());
    }
    const tiny = fl.tensor([1]);
    for (let i = 0; i < 2e5; i++) tiny.add(i);
    return [peak < 1e9, fl.memory().tensors < 2e4, kept.map((view) => view.sum().item())];
  `),
  ).toEqual([true, true, [0, 2000, 4000, 6000, 8000]]);
});

test('live tensors that garbage keeps pushing out do not make the heap grow', () => {
  const heapBytes = runScript(`
    await fl.init();
    const batches = Array.from({ length: 40 }, () => fl.tensor(new Float32Array(2 ** 18)));
    for (let epoch = 0; epoch < 8; epoch++) {
      for (const batch of batches) for (let i = 0; i < 8; i++) batch.add(i);
    }
    return fl.memory().heapBytes;
  `);
  expect(heapBytes).toBeLessThan(330 * 2 ** 20);
});

test('the garbage collector frees forgotten tensors, but not those that a view needs', () => {
  expect(
    runScript(
      `
    await fl.init();
    const view = fl.tensor([1, 2, 3]).slice([1]);
    (() => { for (let i = 0; i < 100; i++) view.add(i); })();
    for (let i = 0; i < 200 && fl.memory().liveBytes > 12; i++) {
      await new Promise((resolve) => setTimeout(resolve, 5));
      gc();
    }
    return [fl.memory().liveBytes, view.toArray()];
  `,
      ['--expose-gc'],
    ),
  ).toEqual([12, [2, 3]]);
});

test('tensors work above the 2 GiB address, and running out of memory is survivable', () => {
  expect(
    runScript(`
    await fl.init();
    const huge = (value) => fl.tensor(value).expand([1.3e9 / 4]);
    let code;
    try {
      // Its operands and result together take more than the heap can hold.
      const side = 2e4;
      const column = fl.tensor(1).expand([side, side]);
      fl.attention(column, column, column);
    } catch (error) {
      code = error.code;
    }
    const [a, b] = [huge(1).clone(), huge(2).clone()];
    const last = a.slice([-3]).add(b.slice([-3]));
    return [code, fl.memory().heapBytes > 2 ** 31, last.toArray(), b.slice([-2]).toArray()];
  `),
  ).toEqual(['out_of_memory', true, [3, 3, 3], [2, 2]]);
});
