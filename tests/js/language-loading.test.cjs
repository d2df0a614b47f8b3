const { mkdtempSync, rmSync, writeFileSync } = require('node:fs');
const { tmpdir } = require('node:os');
const { join } = require('node:path');

const { loadLanguageModel } = require('fourlane/text');

const { fourlaneError } = require('../support/expectations.cjs');
const { serveFile } = require('../support/file-server.cjs');
const fl = require('../support/fourlane.cjs');
const { gguf, ggufPieces, ggufShards, shardName } = require('../support/gguf.cjs');
const { tinyModel } = require('../support/tiny-models.cjs');

const MODEL = tinyModel();
const FILE = gguf(MODEL);
const SHARDS = ggufShards(MODEL, 3);
const NAMES = SHARDS.map((_, index) => shardName('my modèle', index, 3));

/** Gives the pieces one at a time as they are asked for, and notes in `log` what becomes of them. */
function responseOf(pieces, log = []) {
  const rest = [...pieces];
  const pull = (controller) => {
    log.push('read');
    if (rest.length === 0) controller.close();
    else controller.enqueue(rest.shift());
  };
  const cancel = () => void log.push('cancel');
  return new Response(new ReadableStream({ pull, cancel }, { highWaterMark: 0 }));
}

const inPieces = (bytes, size) =>
  Array.from({ length: Math.ceil(bytes.length / size) }, (_, i) =>
    bytes.subarray(i * size, (i + 1) * size),
  );

describe.each([false, true])('with worker: %s', (worker) => {
  const load = (source, options) => loadLanguageModel(source, { worker, cache: false, ...options });
  async function logitsOf(source, options) {
    const llm = await load(source, options);
    const logits = await llm.logits([1, 2, 3]);
    llm.dispose();
    return logits.data();
  }
  let expected, keeper;
  beforeAll(async () => {
    // Keeps the worker from one test to the next.
    keeper = await load(FILE);
    expected = await logitsOf(FILE);
  });
  afterAll(() => keeper.dispose());

  test('chunks may end anywhere, also where the header does', async () => {
    expect(await logitsOf(responseOf(inPieces(FILE, 997)))).toEqual(expected);
    expect(await logitsOf(responseOf(ggufPieces(MODEL)))).toEqual(expected);
  });

  test('shards may be of any kind, and progress counts them all', async () => {
    const reports = [];
    const sources = [SHARDS[0], responseOf(inPieces(SHARDS[1], 5000)), new Blob([SHARDS[2]])];
    expect(await logitsOf(sources, { onProgress: (report) => reports.push(report) })).toEqual(
      expected,
    );
    const total = Buffer.concat(SHARDS).length;
    const loaded = reports.map((report) => report.loaded);
    expect(reports.every((report) => report.total === total)).toBe(true);
    expect(loaded).toEqual(loaded.toSorted((a, b) => a - b));
    expect(loaded.at(-1)).toBe(total);
  });

  test("a first shard's path or URL finds the others", async () => {
    const folder = mkdtempSync(join(tmpdir(), 'fourlane-'));
    const server = await serveFile((url) => SHARDS[NAMES.indexOf(decodeURI(url).slice(1))]);
    try {
      for (const [index, name] of NAMES.entries()) writeFileSync(join(folder, name), SHARDS[index]);
      expect(await logitsOf(join(folder, NAMES[0]))).toEqual(expected);
      expect(await logitsOf(new URL(NAMES[0], server.url))).toEqual(expected);
      rmSync(join(folder, NAMES[2]));
      await expect(load(join(folder, NAMES[0]))).rejects.toEqual(
        fourlaneError('load_failed', /00003-of-00003/),
      );
    } finally {
      rmSync(folder, { recursive: true });
      await server.close();
    }
  });

  test.each([
    ['an architecture', { 'general.architecture': 'mamba' }, /mamba/],
    ['a tokenizer', { 'tokenizer.ggml.pre': 'novel' }, /novel/],
  ])('%s is refused before any weights are read', async (_, metadata, message) => {
    const log = [];
    const source = responseOf(ggufPieces(tinyModel('llama', { metadata })), log);
    await expect(load(source)).rejects.toEqual(fourlaneError('unsupported', message));
    expect(log).toEqual(['read', 'cancel']);
  });

  test('a signal or a failing callback stops the download, and frees what was loaded', async () => {
    const reason = new Error('enough');
    const controller = new AbortController();
    const { liveBytes } = fl.memory();
    const stoppers = [
      { signal: controller.signal, onProgress: () => controller.abort(reason) },
      {
        onProgress() {
          throw reason;
        },
      },
    ];
    for (const options of stoppers) {
      const log = [];
      await expect(load(responseOf(ggufPieces(MODEL), log), options)).rejects.toBe(reason);
      await new Promise(setImmediate);
      expect(log).toEqual(['read', 'cancel']);
    }
    expect(fl.memory().liveBytes).toBe(liveBytes);
  });

  test.each([
    [SHARDS[0], {}, /in 3 shards, not 1/],
    [SHARDS.slice(0, 2), {}, /in 3 shards, not 2/],
    [[FILE, FILE], {}, /in 1 file, not 2/],
    [[], {}, /expected a URL/],
    [FILE, { contextLength: 0 }, /contextLength/],
    [FILE, { cacheDtype: 'int8' }, /cacheDtype/],
  ])('bad arguments are refused (%#)', async (source, options, message) => {
    await expect(load(source, options)).rejects.toEqual(fourlaneError('invalid_argument', message));
  });
});
