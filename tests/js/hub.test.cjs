const { readdirSync, readFileSync } = require('node:fs');
const { join } = require('node:path');
const { inspect } = require('node:util');

const { start } = require('../support/downloads.cjs');
const { fourlaneError } = require('../support/expectations.cjs');
const fl = require('../support/fourlane.cjs');
const { model } = require('../support/onnx.cjs');

const BODY = Buffer.from('some bytes');
const TOKEN = 'hf_onlyForTests';

test.each([
  ['hf:o/r/a.bin', undefined, '/o/r/resolve/main/a.bin'],
  ['hf://o/r.v1/sub/a.bin', 'v2', '/o/r.v1/resolve/v2/sub/a.bin'],
  ['hf:o/r/a.bin', 'refs/pr/3', '/o/r/resolve/refs%2Fpr%2F3/a.bin'],
  ['hf:o/r@refs%2Fpr%2F3/a.bin', 'v2', '/o/r/resolve/refs%2Fpr%2F3/a.bin'],
  ['hf:o/r/é #?%2e@.bin', undefined, '/o/r/resolve/main/%C3%A9%20%23%3F%252e%40.bin'],
])('%s at revision %s is %s', async (name, revision, path) => {
  const hub = await start(BODY);
  process.env.HF_ENDPOINT = `${hub.url}/`;
  expect(Buffer.from(await fl.loadBytes(name, { revision }))).toEqual(BODY);
  expect(hub.log.map(({ url }) => url)).toEqual([path]);
});

test.each([
  ['hf:o/r', {}, /like hf:owner\/repository\/path/],
  ['hf:../r/a', {}, /like hf:owner/],
  ['hf:o/r/../../x/y/a', {}, /does not name a file in o\/r/],
  ['hf:o/r/a', { revision: '..' }, /does not name a file/],
  ['hf:o/r/a', { revision: 2 }, /revision must be a string/],
  ['hf:o/r/a', { token: 'two\nlines' }, /^hub: the token has spaces or unusual characters$/],
  ['hf:o/r/a', { cache: 'no' }, /cache must be true or false/],
])('refuses %s with %j', async (name, options, message) => {
  const hub = await start(BODY);
  await expect(fl.loadBytes(name, { hub: hub.url, ...options })).rejects.toEqual(
    fourlaneError('invalid_argument', message),
  );
  expect(hub.log).toEqual([]);
});

test('the token goes to the hub, and to no other origin, file or message', async () => {
  const storage = await start(BODY, { breaks: [4] });
  const redirect = ({ url }) => (url === '/moved' ? `${storage.url}/blob` : '/moved');
  const hub = await start(BODY, { redirect });
  Object.assign(process.env, { HF_ENDPOINT: hub.url, HF_TOKEN: `${TOKEN}\n` });
  await fl.loadBytes('hf:o/r/a');
  await fl.loadBytes('hf:o/r/a');
  await fl.loadBytes(`${storage.url}/a`, { token: TOKEN });
  await fl.loadBytes('hf:o/r/a', { hub: storage.url });
  const tokensOf = ({ log }) => [...new Set(log.map(({ authorization }) => authorization))];
  expect(tokensOf(hub)).toEqual([`Bearer ${TOKEN}`]);
  expect(tokensOf(storage)).toEqual([undefined]);

  const files = readdirSync(process.env.FOURLANE_CACHE, { recursive: true });
  const records = files.filter((file) => file.endsWith('.json'));
  expect(records).toHaveLength(3);
  const texts = records.map((file) => readFileSync(join(process.env.FOURLANE_CACHE, file)));
  expect([...files, ...texts].join()).not.toContain(TOKEN);

  Object.assign(hub, { redirect: undefined, status: 401 });
  const error = await fl.loadBytes('hf:o/r/a').catch((caught) => caught);
  expect(error).toEqual(fourlaneError('load_failed', /hf:o\/r\/a: HTTP 401.*need a token/));
  expect(inspect(error, { depth: null })).not.toContain(TOKEN);
});

test('a password in a URL is refused, and not repeated', async () => {
  const server = await start(BODY);
  const url = `${server.url.replace('//', '//me:secret@')}/a?key=secret`;
  const error = await fl.loadBytes(url).catch((caught) => caught);
  expect(error).toEqual(fourlaneError('load_failed', /user name and password/));
  expect(inspect(error, { depth: null })).not.toContain('secret');
});

test('external data comes from the same revision, and a commit is fetched only once', async () => {
  const externalData = [{ key: 'location', value: 'data/w.bin' }];
  const weights = { dtype: 'float32', shape: [2], proto: { dataLocation: 1, externalData } };
  const folder = `/o/r/resolve/${'a1'.repeat(20)}/onnx`;
  const files = {
    [`${folder}/m.onnx`]: model({}, (g) => g.Neg(weights, { name: 'y' })),
    [`${folder}/data/w.bin`]: Buffer.from(Float32Array.of(1, 2).buffer),
  };
  const hub = await start((url) => files[url]);
  for (const worker of [false, true]) {
    const options = { hub: hub.url, revision: 'a1'.repeat(20), worker };
    const loaded = await fl.loadModel('hf:o/r/onnx/m.onnx', options);
    expect((await loaded.run({})).y.toArray()).toEqual([-1, -2]);
    loaded.dispose();
  }
  expect(hub.log.map(({ url }) => url)).toEqual(Object.keys(files));
});
