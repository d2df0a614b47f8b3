// Downloads from another origin, and Cache Storage, in Chromium.

const { randomBytes } = require('node:crypto');
const { writeFileSync } = require('node:fs');
const { join } = require('node:path');

const { launchChromium, serve } = require('../support/browser.cjs');
const { COUNTER } = require('../support/counter.cjs');
const { sha256, start } = require('../support/downloads.cjs');
const { scratchFolder } = require('../support/folders.cjs');
const { model } = require('../support/onnx.cjs');

const PART = 1 << 22;
const LARGE = randomBytes(2 * PART + 12345);
/** Other origins show a page this header, but not the ETag or Content-Range. */
const dated = (day) => ({ 'Last-Modified': `Tue, 0${day} Dec 2026 10:00:00 GMT` });

const folder = scratchFolder();
writeFileSync(join(folder, 'index.html'), '<!doctype html><link rel="icon" href="data:,">');

let browser, site, context;
beforeAll(async () => {
  [browser, site] = await Promise.all([
    launchChromium(),
    serve([folder, join(__dirname, '../../dist')]),
  ]);
});
beforeEach(async () => (context = await browser.newContext()));
afterEach(() => context.close());
afterAll(() => Promise.all([browser.close(), site.close()]));

async function openTab() {
  const page = await context.newPage();
  await page.goto(site.url);
  await page.evaluate(async () => void (globalThis.fl = await import('/web.mjs')));
  return page;
}

const hashOf = (page, source, options) =>
  page.evaluate(
    async ([source, options]) => {
      const hash = await crypto.subtle.digest('SHA-256', await fl.loadBytes(source, options));
      return [...new Uint8Array(hash)].map((byte) => byte.toString(16).padStart(2, '0')).join('');
    },
    [source, options],
  );
const listed = (page) => page.evaluate(() => fl.listCache());

test('two tabs resume, share one copy, notice a change and work offline, with no preflight', async () => {
  const server = await start(LARGE, { headers: dated(1), breaks: [1000, PART + 5] });
  const url = `${server.url}/m`;
  const tabs = [await openTab(), await openTab()];
  for (const hash of await Promise.all(tabs.map((tab) => hashOf(tab, url))))
    expect(hash).toBe(sha256(LARGE));
  expect(await listed(tabs[0])).toEqual([{ name: url, bytes: LARGE.length, complete: true }]);

  server.sent = 0;
  expect(await hashOf(tabs[1], url)).toBe(sha256(LARGE));
  expect(server.sent).toBe(1);

  Object.assign(server, { body: LARGE.subarray(0, 99), headers: dated(2) });
  expect(await hashOf(tabs[0], url)).toBe(sha256(server.body));
  await context.setOffline(true);
  expect(await hashOf(tabs[1], url)).toBe(sha256(server.body));
  expect(server.log.filter(({ method }) => method !== 'GET')).toEqual([]);

  await tabs[0].evaluate(() => fl.clearCache());
  expect(await tabs[0].evaluate(() => caches.keys())).toEqual([]);
});

test('a download resumes after its tab was closed', async () => {
  const server = await start(LARGE, { headers: dated(1), breaks: [PART + 1000], stall: true });
  const [first, second] = [await openTab(), await openTab()];
  await first.evaluate((url) => void fl.loadBytes(url), server.url);
  while ((await listed(second))[0]?.bytes !== PART) await second.waitForTimeout(20);
  await first.close();
  expect(await hashOf(second, server.url)).toBe(sha256(LARGE));
  expect(server.log.at(-1).range).toBe(`bytes=${PART - 1}-`);
});

test('compression that the page is not told of is not taken for a wrong length', async () => {
  const bytes = LARGE.subarray(0, 50_000);
  const server = await start(bytes, { headers: dated(1), gzip: true, breaks: [20_000] });
  const page = await openTab();
  expect(await hashOf(page, server.url)).toBe(sha256(bytes));
  await context.setOffline(true);
  expect(await hashOf(page, server.url)).toBe(sha256(bytes));
});

test('a model loads by name, its token stays with the hub, and its copy has format v1', async () => {
  const storage = await start(COUNTER, { headers: dated(1) });
  const hub = await start(undefined, { redirect: () => `${storage.url}/blob` });
  const stored = await (
    await openTab()
  ).evaluate(async (hub) => {
    await fl.loadModel('hf:o/r/m.onnx', { hub, token: 'hf_onlyForTests' });
    const [name] = await caches.keys();
    return [name, ...(await (await caches.open(name)).keys()).map(({ url }) => url)];
  }, hub.url);
  expect(hub.log.at(-1).authorization).toBe('Bearer hf_onlyForTests');
  expect(storage.log.at(-1)).toEqual({ method: 'GET', url: '/blob' });
  const files = ['record.json', `0-${COUNTER.length}`, `end-${COUNTER.length}`];
  expect(stored).toEqual([
    expect.stringMatching(/^fourlane-v1\/[\da-f]{32}-[\da-f]{32}$/),
    ...files.map((file) => `https://fourlane.invalid/${file}`),
  ]);
});

test.each([false, true])(
  "external data is redirected only to the model's origins, with worker: %s",
  async (worker) => {
    const proto = { dataLocation: 1, externalData: [{ key: 'location', value: 'data' }] };
    const bytes = model({}, (g) => g.Neg({ dtype: 'float32', shape: [1], proto }, { name: 'y' }));
    const body = (url) => (url.endsWith('data') ? Buffer.from(Float32Array.of(2).buffer) : bytes);
    const [home, other] = await Promise.all([
      start(body, { headers: dated(1) }),
      start(body, { headers: dated(1) }),
    ]);
    const page = await openTab();
    function outcomeWith(folder, targets) {
      home.redirect = ({ url }) => targets[url.replace(`/${folder}/`, '')];
      return page.evaluate(
        ([url, worker]) =>
          fl
            .loadModel(url, { worker })
            .then(async (loaded) => (await loaded.run({})).y.item())
            .catch(({ code, message }) => `${code}: ${message}`),
        [`${home.url}/${folder}/model`, worker],
      );
    }
    const data = `${other.url}/data`;
    expect(await outcomeWith('a', { data })).toMatch(/^load_failed: .*not the model's origin/);
    expect((await listed(page)).map(({ name }) => name)).toEqual([`${home.url}/a/model`]);
    expect(await outcomeWith('b', { data: '/moved/data' })).toBe(-2);
    expect(await outcomeWith('c', { data, model: `${other.url}/model` })).toBe(-2);
  },
);

test('a load carries on when the quota is full, or there is no Cache Storage', async () => {
  const server = await start(LARGE, { headers: dated(1) });
  const page = await openTab();
  const devtools = await context.newCDPSession(page);
  const quota = { origin: new URL(site.url).origin, quotaSize: 1.5 * PART };
  await devtools.send('Storage.overrideQuotaForOrigin', quota);
  expect(await hashOf(page, server.url)).toBe(sha256(LARGE));
  expect(await page.evaluate(() => caches.keys())).toEqual([]);

  await page.evaluate(() => delete globalThis.caches);
  expect(await hashOf(page, server.url)).toBe(sha256(LARGE));
  expect(await listed(page)).toEqual([]);
});
