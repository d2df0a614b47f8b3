const { execFile, spawn } = require('node:child_process');
const { randomBytes } = require('node:crypto');
const { once } = require('node:events');
const fs = require('node:fs');
const { join } = require('node:path');
const { setTimeout } = require('node:timers/promises');
const { promisify } = require('node:util');

const fl = require('fourlane');

const { sha256, start } = require('../support/downloads.cjs');
const { fourlaneError } = require('../support/expectations.cjs');

const PART = 1 << 22;
const LARGE = randomBytes(2 * PART + 12345);
const SMALL = LARGE.subarray(0, 50_000);
const OTHER = LARGE.subarray(50_000, 100_000);

const root = () => join(process.env.FOURLANE_CACHE, 'downloads/v1');
const onlyFolder = () => join(root(), ...fs.readdirSync(root()));
const urlOf = (server) => `${server.url}/m`;

async function expectLoad(server, bytes, options, url = urlOf(server)) {
  expect(sha256(await fl.loadBytes(url, options))).toBe(sha256(bytes));
}

async function expectStored(...files) {
  expect((await fl.listCache()).map(({ bytes, complete }) => [bytes, complete])).toEqual(files);
}

/** Loads until `count` bytes have come, from a server that then stalls. */
async function abandon(server, count) {
  Object.assign(server, { breaks: [count], stall: true });
  const onProgress = ({ loaded }) => {
    if (loaded === count) throw new Error('enough');
  };
  await expect(fl.loadBytes(urlOf(server), { onProgress })).rejects.toThrow('enough');
}

/** The arguments with which another process prints the hash of what it loads. */
const loader = (server) => [
  '-e',
  `require('fourlane').loadBytes('${urlOf(server)}').then((bytes) =>
    console.log(require('node:crypto').createHash('sha256').update(bytes).digest('hex')))`,
];
const run = (program, args) => promisify(execFile)(program, args, { env: process.env });

describe('a second load', () => {
  test.each([
    ['an ETag', {}, LARGE],
    ['a date', { headers: { 'Last-Modified': 'Tue, 01 Dec 2026 10:00:00 GMT' } }, SMALL],
    ['no ranges', { ranges: false }, SMALL],
    ['compression', { gzip: true }, SMALL],
    ['an empty file', {}, Buffer.alloc(0)],
  ])('comes from the cache, given %s', async (_, settings, bytes) => {
    const server = await start(bytes, settings);
    await expectLoad(server, bytes);
    // Only a download could show this.
    server.body = Buffer.alloc(bytes.length);
    await expectLoad(server, bytes);
    expect(await fl.listCache()).toEqual([
      { name: urlOf(server), bytes: bytes.length, complete: true },
    ]);
  });

  test('costs one byte, and reports progress', async () => {
    const server = await start(LARGE);
    for (const sent of [LARGE.length, LARGE.length + 1]) {
      const onProgress = jest.fn();
      await expectLoad(server, LARGE, { onProgress });
      expect(onProgress).toHaveBeenLastCalledWith({ loaded: LARGE.length, total: LARGE.length });
      expect(server.sent).toBe(sent);
    }
  });

  test.each([
    ['ETag', { body: OTHER, headers: { ETag: '"2"' } }],
    ['length', { body: OTHER.subarray(1) }],
  ])('notices another %s', async (_, change) => {
    const server = await start(SMALL);
    await expectLoad(server, SMALL);
    await expectLoad(Object.assign(server, change), change.body);
    await expectStored([change.body.length, true]);
  });

  test.each([{ isDown: true }, { status: 503 }, { status: 429 }, { isSilent: true }])(
    'works when the server has %j',
    async (outage) => {
      const server = await start(SMALL);
      await expectLoad(server, SMALL);
      await expectLoad(Object.assign(server, outage), SMALL);
    },
  );

  test.each([403, 404])('fails when the server says %i', async (status) => {
    const server = await start(SMALL);
    await expectLoad(server, SMALL);
    server.status = status;
    await expect(fl.loadBytes(urlOf(server))).rejects.toThrow(`HTTP ${status}`);
  });

  test('can be cancelled while it waits for the server', async () => {
    const server = await start(SMALL);
    await expectLoad(server, SMALL);
    server.isSilent = true;
    const signal = AbortSignal.timeout(50);
    const error = await fl.loadBytes(urlOf(server), { signal }).catch((caught) => caught);
    expect(error).toBe(signal.reason);
  });

  test.each([
    ['cut short', (path) => fs.truncateSync(path, 10)],
    ['missing', fs.rmSync],
  ])('mends a part that is %s', async (_, damage) => {
    const server = await start(LARGE);
    await expectLoad(server, LARGE);
    damage(join(onlyFolder(), `${PART}-${2 * PART}`));
    await expectLoad(server, LARGE);
    await expectLoad(Object.assign(server, { isDown: true }), LARGE);
  });
});

describe('what is kept', () => {
  test.each([
    ['no-store', { ETag: '"1"', 'Cache-Control': 'private, no-store' }, ''],
    ['no validator', {}, ''],
    ['a query', { ETag: '"1"' }, '?signature=secret'],
  ])('a file with %s is kept only on request', async (_, headers, query) => {
    const server = await start(SMALL, { headers });
    await expectLoad(server, SMALL, {}, urlOf(server) + query);
    await expectStored();
    await expectLoad(server, SMALL, { cache: true }, urlOf(server) + query);
    expect(fs.readFileSync(join(onlyFolder(), 'record.json'), 'utf8')).not.toContain('secret');
    server.isDown = true;
    await expectLoad(server, SMALL, { cache: true }, urlOf(server) + query);
  });

  test('a file without a validator is fetched anew', async () => {
    const server = await start(SMALL, { headers: {} });
    await expectLoad(server, SMALL, { cache: true });
    await expectLoad(Object.assign(server, { body: OTHER }), OTHER, { cache: true });
    await expectStored([OTHER.length, true]);
  });

  test('URLs that differ by their query are different files', async () => {
    const server = await start((url) => (url.endsWith('1') ? SMALL : OTHER));
    await expectLoad(server, SMALL, { cache: true }, `${urlOf(server)}?id=1`);
    await expectLoad(server, OTHER, { cache: true }, `${urlOf(server)}?id=2`);
  });

  test('cache: false neither reads nor writes', async () => {
    const server = await start(SMALL);
    await expectLoad(server, SMALL);
    await expectLoad(Object.assign(server, { body: OTHER }), OTHER, { cache: false });
    await expectLoad(server, SMALL);
  });

  test.each([
    [
      'a login page',
      (server) => {
        server.headers['Content-Type'] = 'text/html';
        return expectLoad(server, OTHER);
      },
    ],
    ['half of a new version', (server) => abandon(server, 1000)],
  ])('%s does not displace a whole copy', async (_, load) => {
    const server = await start(SMALL);
    await expectLoad(server, SMALL);
    await load(Object.assign(server, { body: OTHER, headers: { ETag: '"2"' } }));
    await expectLoad(Object.assign(server, { isDown: true }), SMALL);
  });
});

describe('a broken download', () => {
  test.each([
    [{}, undefined],
    [{}, false],
    [{ ranges: false }, undefined],
    [{ gzip: true }, undefined],
    [{ headers: { ETag: '"1"', Connection: 'close' } }, undefined],
  ])('carries on, from a server with %j and with cache: %s', async (settings, cache) => {
    const server = await start(SMALL, { ...settings, breaks: [20_000, 10_000] });
    await expectLoad(server, SMALL, { cache });
  });

  test('fails if it cannot carry on, and is not taken for the file', async () => {
    const server = await start(SMALL, { headers: {}, breaks: [1000] });
    const cutOff = fourlaneError(
      'load_failed',
      /\/m: the download was cut off after 1000 of 50000/,
    );
    await expect(fl.loadBytes(urlOf(server), { cache: true })).rejects.toEqual(cutOff);
    server.isDown = true;
    await expect(fl.loadBytes(urlOf(server), { cache: true })).rejects.toEqual(cutOff);
  });

  test('is never joined to a changed file', async () => {
    const server = await start(SMALL, { breaks: [1000] });
    server.body = () => {
      if (server.log.length === 1) return SMALL;
      server.headers = { ETag: '"2"' };
      return OTHER;
    };
    await expect(fl.loadBytes(urlOf(server))).rejects.toThrow(/changed on the/);
    await expectLoad(server, OTHER);
    await expectStored([OTHER.length, true]);
  });

  test('resumes in a later load from where its reader stopped', async () => {
    const server = await start(LARGE);
    await abandon(server, PART + 1000);
    await expectStored([PART + 1000, false]);
    await expectLoad(server, LARGE);
    expect(server.log.at(-1).range).toBe(`bytes=${PART + 999}-`);
    await expectStored([LARGE.length, true]);
  });

  test('resumes after its process was killed', async () => {
    const server = await start(LARGE, { breaks: [PART + 1000], stall: true });
    const child = spawn(process.execPath, loader(server), { env: process.env });
    while ((await fl.listCache())[0]?.bytes !== PART) await setTimeout(20);
    child.kill('SIGKILL');
    await once(child, 'exit');
    await expectLoad(server, LARGE);
    expect(server.log.at(-1).range).toBe(`bytes=${PART - 1}-`);
  });
});

test('processes that download at once leave one copy', async () => {
  const server = await start(LARGE, { breaks: [1000, PART + 5] });
  const results = await Promise.all([1, 2, 3].map(() => run(process.execPath, loader(server))));
  for (const { stdout } of results) expect(stdout.trim()).toBe(sha256(LARGE));
  await expectStored([LARGE.length, true]);
  await expectLoad(Object.assign(server, { isDown: true }), LARGE);
});

test('a load survives the clearing of the copy that it reads', async () => {
  const server = await start(LARGE);
  await expectLoad(server, LARGE);
  const onProgress = jest.fn().mockImplementationOnce(() => fs.rmSync(root(), { recursive: true }));
  await expectLoad(server, LARGE, { onProgress });
  await fl.clearCache();
  expect(fs.readdirSync(root())).toEqual([]);
});

test('a load carries on when writes fail, and gives the room back', async () => {
  const server = await start(LARGE);
  const limited = ['-c', 'ulimit -f 100; exec "$@"', 'sh', process.execPath, ...loader(server)];
  expect((await run('sh', limited)).stdout.trim()).toBe(sha256(LARGE));
  expect(fs.readdirSync(root())).toEqual([]);
});

test('a load carries on when the folder cannot be made', async () => {
  fs.writeFileSync(join(process.env.FOURLANE_CACHE, 'downloads'), '');
  await expectLoad(await start(SMALL), SMALL);
  await expectStored();
});

test('clearCache removes what is at or under a name', async () => {
  const hub = (await start(SMALL)).url;
  const names = ['hf:o/r/a', 'hf:o/r/b', 'hf:o/r2/a', 'hf:o/r@v2/a'];
  for (const name of names) await fl.loadBytes(name, { hub });
  const cleared = async (name) => (await fl.clearCache(name)).map((file) => file.name);
  await expect(cleared('')).rejects.toEqual(fourlaneError('invalid_argument', /URL or an hf/));
  expect(await cleared('hf:o/r/b')).toEqual([names[1]]);
  expect(await cleared('hf:o/r')).toEqual([names[0], names[3]]);
  expect(await cleared()).toEqual([names[2]]);
  await expectStored();
});

// Users' caches have this layout. Never change it: add a version, and go on reading this one.
describe('format v1', () => {
  const hash = (text) => sha256(text).slice(0, 32);
  const folderOf = (server) => join(root(), `${hash(urlOf(server))}-${hash('"1" 11')}`);
  const recordOf = (server) => `{"name":"${urlOf(server)}","validator":"\\"1\\"","length":11}`;

  test('is read', async () => {
    const server = await start(Buffer.alloc(11));
    const files = {
      'record.json': recordOf(server),
      '0-4': 'hell',
      '2-11': 'llo world',
      'end-11': '',
    };
    fs.mkdirSync(folderOf(server), { recursive: true });
    for (const [name, text] of Object.entries({ ...files, '.left-over.partial': 'x' }))
      fs.writeFileSync(join(folderOf(server), name), text);
    await expectLoad(server, 'hello world');
  });

  test('is written', async () => {
    const server = await start(Buffer.from('hello world'));
    await expectLoad(server, 'hello world');
    const read = (name) => [name, fs.readFileSync(join(folderOf(server), name), 'utf8')];
    expect(Object.fromEntries(fs.readdirSync(folderOf(server)).map(read))).toEqual({
      'record.json': recordOf(server),
      '0-11': 'hello world',
      'end-11': '',
    });
  });
});
