const { mkdtempSync, rmSync, writeFileSync } = require('node:fs');
const { tmpdir } = require('node:os');
const { join } = require('node:path');

const { loadLanguageModel } = require('fourlane/text');

const { fourlaneError } = require('../support/expectations.cjs');
const fl = require('../support/fourlane.cjs');
const { gguf, ggufPieces, ggufShards, shardName, typed } = require('../support/gguf.cjs');
const { tinyModel } = require('../support/tiny-models.cjs');
const { seeded } = require('../support/values.cjs');
const { byteLengthOf } = require('../support/weight-formats.cjs');

const TYPES = { token_embd: 'q8_0', attn_q: 'f16', attn_k: 'bf16', ffn_up: 'q5_1', output: 'f32' };
const MODEL = tinyModel('llama', { type: (name) => TYPES[name.split('.').at(-1)] ?? 'q4_0' });
const FILE = gguf(MODEL);
const HEADER_SIZE = ggufPieces(MODEL)[0].length;

const withKeys = (keys) => gguf({ ...MODEL, metadata: { ...MODEL.metadata, ...keys } });
const withTensors = (tensors) => gguf({ ...MODEL, tensors });
const withTensor = (name, change) =>
  withTensors(MODEL.tensors.map((old) => (old.name === name ? { ...old, ...change } : old)));

/** A download of unknown size, which takes each chunk only when it is read. */
function download(chunks, cancel) {
  const iterator = chunks[Symbol.iterator]();
  function pull(controller) {
    const { done, value } = iterator.next();
    if (done) controller.close();
    else controller.enqueue(value);
  }
  return new Response(new ReadableStream({ pull, cancel }, { highWaterMark: 0 }));
}

function* cut(bytes, nextSize) {
  for (let at = 0; at < bytes.length;) yield bytes.subarray(at, (at += nextSize()));
}

async function logitsOf(source, options) {
  const llm = await loadLanguageModel(source, options);
  const logits = (await llm.logits([72, 105, 33, 269])).data();
  llm.dispose();
  return logits;
}

let expected;
beforeAll(async () => (expected = await logitsOf(FILE)));

describe('the same model is read', () => {
  const scalars = 'uint8 int8 uint16 int16 uint32 int32 uint64 int64 float32 float64 bool';
  const everyType = scalars.split(' ').flatMap((type) => [
    [`extra.${type}`, typed(type, 1)],
    [`extra.${type}s`, typed(type, [1, 0, 1])],
  ]);
  const next = seeded(1);

  test.each(
    Object.entries({
      'from version 2': () => gguf(MODEL, { version: 2 }),
      'with an alignment of 8': () => withKeys({ 'general.alignment': 8 }),
      'with an alignment of 4096': () => withKeys({ 'general.alignment': 4096 }),
      'with its tensors in another order': () => withTensors(MODEL.tensors.toReversed()),
      'with keys of every type': () => withKeys(Object.fromEntries(everyType)),
      'with awkward values': () =>
        withKeys({
          'extra.empty': [],
          'extra.numbers': typed('float32', [NaN, Infinity, -Infinity, 1e-45]),
          'extra.large': typed('uint64', 2n ** 64n - 1n),
          'extra."quoted"': '\0\n"\\\u2028 é 🙂',
          'extra.not_utf8': typed('string', Uint8Array.of(0xff, 0xc3)),
        }),
      'with sizes of other integer types': () =>
        withKeys({
          'llama.block_count': typed('int32', 2),
          'llama.embedding_length': typed('uint64', 64),
        }),
      'at an odd address': () => Buffer.concat([Buffer.alloc(1), FILE]).subarray(1),
      'from a Blob': () => new Blob([FILE]),
      'in chunks of 7 bytes': () => download(cut(FILE, () => 7)),
      'in chunks of any size, or none': () =>
        download(cut(FILE, () => Math.floor(3000 * next() ** 4))),
      'in chunks that end with the header': () => download(cut(FILE, () => HEADER_SIZE)),
      'from one shard': () => ggufShards(MODEL, 1),
      'from three shards': () => ggufShards(MODEL, 3),
      'from shards of which the first has no tensors': () =>
        ggufShards(MODEL, MODEL.tensors.length + 1),
      'from shards of version 2, in chunks': () =>
        ggufShards(MODEL, 2, { version: 2 }).map((shard) => download(cut(shard, () => 1001))),
    }),
  )('%s', async (_, source) => expect(await logitsOf(source())).toEqual(expected));

  test('in the worker', async () => {
    expect(await logitsOf(ggufShards(MODEL, 2), { worker: true })).toEqual(expected);
  });

  test("from the first shard's name, and a missing shard is named", async () => {
    const folder = mkdtempSync(join(tmpdir(), 'fourlane é '));
    try {
      const pathOf = (index) => join(folder, shardName('tiny', index, 3));
      ggufShards(MODEL, 3).forEach((shard, index) => writeFileSync(pathOf(index), shard));
      expect(await logitsOf(pathOf(0))).toEqual(expected);
      rmSync(pathOf(2));
      await expect(logitsOf(pathOf(0))).rejects.toEqual(
        fourlaneError('load_failed', /tiny-00003-of-00003/),
      );
    } finally {
      rmSync(folder, { recursive: true });
    }
  });
});

describe('refusals name the cause, and leave nothing behind', () => {
  const [QUERY, shards] = ['blk.1.attn_q.weight', ggufShards(MODEL, 3)];
  const bigEndian = Buffer.from(FILE);
  bigEndian.writeUInt32BE(3, 4);
  const endless = Buffer.from(FILE);
  endless.writeBigUInt64LE(2n ** 62n, 24); // The first key's length.

  const UNSUPPORTED = [
    ['another architecture', withKeys({ 'general.architecture': 'mamba' }), /mamba/],
    ['another weight format', withTensor(QUERY, { type: 16 }), /IQ2_XXS/i],
    ['a format without a name', withTensor(QUERY, { type: 999 }), /999/],
    ['a mixture of experts', withKeys({ 'llama.expert_count': 8 }), /expert/],
    ['another rotary scaling', withKeys({ 'llama.rope.scaling.type': 'spiral' }), /spiral/],
    ['a size for each layer', withKeys({ 'llama.feed_forward_length': [96, 64] }), /feed_forward/],
    ['version 1', gguf(MODEL, { version: 1 }), /version.* 1\b/],
    ['version 4', gguf(MODEL, { version: 4 }), /version.* 4\b/],
    ['a big-endian file', bigEndian, /big-endian/],
  ];
  const INVALID = [
    ['an empty file', Buffer.alloc(0), /empty/],
    ['a web page', Buffer.from('<!doctype html><title>Sign in</title>'), /HTML/],
    ['a Git LFS pointer', Buffer.from('version https://git-lfs.github.com/spec/v1\n'), /LFS/],
    ['a cut-off header', FILE.subarray(0, HEADER_SIZE - 100), /cut off|ends/],
    ['cut-off weights', FILE.subarray(0, -100), /cut off|ends/],
    ['a cut-off download', download([FILE.subarray(0, -100)]), /cut off|ends/],
    ['a cut-off shard', shards.with(1, shards[1].subarray(0, -100)), /cut off|ends/],
    ['an impossible length', endless, /bytes in a string/],
    ['shards out of order', [shards[0], shards[2], shards[1]], /shard/],
    ['an alignment of 24', withKeys({ 'general.alignment': 24 }), /alignment/],
    ['a missing key', withKeys({ 'llama.block_count': undefined }), /llama\.block_count/],
    ['no heads', withKeys({ 'llama.attention.head_count': 0 }), /head/],
    ['heads that form no groups', withKeys({ 'llama.attention.head_count_kv': 3 }), /head/],
    ['more to rotate than a head holds', withKeys({ 'llama.rope.dimension_count': 18 }), /18/],
    ['a missing tensor', withTensors(MODEL.tensors.filter(({ name }) => name !== QUERY)), QUERY],
    ['a repeated tensor', withTensors([...MODEL.tensors, MODEL.tensors[0]]), /token_embd/],
    ['a tensor of the wrong shape', withTensor(QUERY, { shape: [32, 128] }), QUERY],
    ['rows that end within a block', withTensor(QUERY, { type: 'q4_k' }), QUERY],
    ['a shape that overflows', withTensor(QUERY, { shape: [2 ** 40, 2 ** 40] }), /elements/],
    ['tensors that overlap', withTensor(QUERY, { offset: 0 }), /overlap|offset/],
  ];

  test.each([
    ...UNSUPPORTED.map((row) => [...row, 'unsupported']),
    ...INVALID.map((row) => [...row, 'invalid_model']),
    ['too few shards', shards.slice(0, 2), /3 shards, not 2/, 'invalid_argument'],
    ['a later shard alone', shards[1], /3 shards, not 1/, 'invalid_argument'],
  ])('%s', async (_, source, cause, code) => {
    const before = fl.memory().liveBytes;
    await expect(loadLanguageModel(source)).rejects.toEqual(fourlaneError(code, cause));
    expect(fl.memory().liveBytes).toBeLessThanOrEqual(before);
  });

  test('a model that cannot fit is refused with its size, before its weights are read', async () => {
    const shape = { layers: 32, width: 4096, hidden: 14336, heads: 32, kvHeads: 8 };
    const fill = (type, size) => ({ byteLength: byteLengthOf(type, size) });
    const header = gguf(tinyModel('llama', { ...shape, type: 'q8_0', fill }));
    let chunksRead = 0;
    function* chunks() {
      for (yield header; ++chunksRead < 1000;) yield new Uint8Array(1 << 16);
    }
    const cancel = jest.fn();
    await expect(loadLanguageModel(download(chunks(), cancel))).rejects.toEqual(
      fourlaneError('out_of_memory', /\d.* [GM]i?B.*\d.* [GM]i?B/),
    );
    expect(chunksRead).toBeLessThanOrEqual(1);
    expect(cancel).toHaveBeenCalled();
  });

  test('a context that cannot fit is refused too', async () => {
    const file = withKeys({ 'llama.context_length': 2 ** 24 });
    await expect(loadLanguageModel(file, { contextLength: 2 ** 24 })).rejects.toEqual(
      fourlaneError('out_of_memory', /context|cache/),
    );
  });

  test('a damaged header either loads or is refused, and the runtime goes on', async () => {
    const next = seeded(2);
    const [start, end] = ['tokenizer.ggml.model', 'token_embd'].map((key) => FILE.indexOf(key));
    for (let round = 0; round < 300; round++) {
      const damaged = Buffer.from(FILE);
      // Anywhere but in the vocabulary, which is most of the header.
      const at = Math.floor(next() * (HEADER_SIZE - (end - start)));
      damaged[at < start ? at : at + end - start] ^= 1 << Math.floor(8 * next());
      const outcome = await logitsOf(damaged).then(
        () => 'loaded',
        ({ name }) => name,
      );
      expect(['loaded', 'FourlaneError']).toContain(outcome);
    }
    expect(await logitsOf(FILE)).toEqual(expected);
  });
});
