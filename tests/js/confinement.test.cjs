// Where the files that a model leads to may come from. external-data.test.cjs has the names that
// are refused.

const { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } = require('node:fs');
const { tmpdir } = require('node:os');
const { join } = require('node:path');

const { loadLanguageModel } = require('fourlane/text');

const { fourlaneError } = require('../support/expectations.cjs');
const { serveFile } = require('../support/file-server.cjs');
const fl = require('../support/fourlane.cjs');
const { ggufShards, shardName } = require('../support/gguf.cjs');
const { model } = require('../support/onnx.cjs');
const { tinyModel } = require('../support/tiny-models.cjs');

const proto = { dataLocation: 1, externalData: [{ key: 'location', value: 'data' }] };
const SHARDS = ggufShards(tinyModel(), 2);
const NAMES = SHARDS.map((_, index) => shardName('tiny', index, 2));
const FILES = {
  'model.onnx': model({}, (g) => g.Relu({ dtype: 'float32', shape: [1], proto })),
  data: Buffer.alloc(4),
  [NAMES[0]]: SHARDS[0],
  [NAMES[1]]: SHARDS[1],
};

describe.each([
  {
    what: 'external data',
    names: ['model.onnx', 'data'],
    load: fl.loadModel,
    loadBoth: ([first, data], options) =>
      fl.loadModel(first, { ...options, externalData: { data } }),
  },
  { what: 'a shard', names: NAMES, load: loadLanguageModel, loadBoth: loadLanguageModel },
])('$what', ({ names: [first, second], load, loadBoth }) => {
  const FOLDER = '/a/b/resolve/main';
  const cache = false;
  const loads = (loading) => expect(loading.then((it) => it.dispose())).resolves.toBeUndefined();
  let home, other;
  beforeEach(async () => {
    const body = (url) => FILES[url.split('/').at(-1)];
    [home, other] = await Promise.all([serveFile(body), serveFile(body)]);
  });
  afterEach(() => Promise.all([home.close(), other.close()]));

  function redirect(names, target) {
    home.redirect = ({ url }) => {
      const name = names.find((item) => url === `${FOLDER}/${item}`);
      return name && `${target}/${name}`;
    };
  }
  const urlOf = (name) => `${home.url}${FOLDER}/${name}`;

  test('is not asked of another origin, unless the user gave its address', async () => {
    redirect([second], other.url);
    await expect(load(urlOf(first), { cache })).rejects.toEqual(
      fourlaneError('load_failed', /not the model's origin/),
    );
    expect(other.log).toEqual([]);
    await loads(loadBoth([first, second].map(urlOf), { cache }));
  });

  test('follows a redirect within the origin, but not for ever', async () => {
    redirect([second], '/moved');
    await loads(load(urlOf(first), { cache }));
    redirect([second], FOLDER);
    await expect(load(urlOf(first), { cache })).rejects.toThrow(/too many times/);
  });

  test('follows the model to where that was redirected', async () => {
    redirect([first, second], other.url);
    await loads(load(urlOf(first), { cache }));
  });

  test('follows the hub to its other hosts', async () => {
    redirect([second], other.url);
    await loads(load(`hf:a/b/${first}`, { cache, hub: home.url }));
    await loads(load(urlOf(first), { cache, hub: home.url }));
  });

  test('is not read through a link out of the folder, unless the user gave its path', async () => {
    const root = mkdtempSync(join(tmpdir(), 'fourlane-'));
    const paths = [first, second].map((name) => join(root, 'model', name));
    try {
      mkdirSync(join(root, 'model'));
      writeFileSync(paths[0], FILES[first]);
      writeFileSync(join(root, 'outside'), FILES[second]);
      symlinkSync('../outside', paths[1]);
      await expect(load(paths[0])).rejects.toEqual(fourlaneError('load_failed', /link out of/));
      await loads(loadBoth(paths));
    } finally {
      rmSync(root, { recursive: true });
    }
  });
});
