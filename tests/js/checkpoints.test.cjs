const fs = require('node:fs');
const { tmpdir } = require('node:os');
const { join } = require('node:path');

const { encodeCheckpoint, loadCheckpoint, saveCheckpoint } = require('fourlane/optim');

const { startRun } = require('../fixtures/files/write-checkpoint.cjs');
const { fourlaneError } = require('../support/expectations.cjs');
const fl = require('../support/fourlane.cjs');

let folder, path;
beforeEach(() => {
  folder = fs.mkdtempSync(join(tmpdir(), 'fourlane é '));
  path = join(folder, 'run.safetensors');
});
afterEach(() => fs.rmSync(folder, { recursive: true }));

test('resuming gives the same bits as never stopping', async () => {
  const first = startRun(5);
  first.train(4);
  const saving = saveCheckpoint(path, first.parts, { note: 'four' });
  const losses = first.train(5);
  const end = encodeCheckpoint(first.parts);
  await saving;

  const second = startRun(6);
  expect(await loadCheckpoint(path, second.parts)).toEqual({ note: 'four' });
  expect(second.train(5)).toEqual(losses);
  expect(encodeCheckpoint(second.parts)).toEqual(end);
});

test('a checkpoint of format 1 still loads, and goes on as its run did', async () => {
  const { parts, train } = startRun(9);
  const file = join(__dirname, '../fixtures/files/checkpoint-1.safetensors');
  expect(await loadCheckpoint(file, parts)).toEqual({ epoch: '3' });
  expect([parts.optimizer.steps, parts.average.count]).toEqual([3, 3]);
  expect(train(3)).toEqual([1.598989, 0.725991, 0.900854].map((loss) => expect.closeTo(loss, 4)));
});

test('parts may be plain tensors, and may be loaded alone', async () => {
  const bytes = encodeCheckpoint({ x: fl.tensor(1), more: [new Map([['y', fl.tensor(2)]])] });
  const y = fl.tensor(0);
  await loadCheckpoint(bytes, { more: [new Map([['y', y]])] });
  expect(y.item()).toBe(2);
});

test('names and metadata come back as they were, in any script', async () => {
  const texts = ['\ufeffmarked', 'one\r\n\r\ntwo\n', 'Лоза 猫 قط 👩‍💻', 'é e\u0301', '"\\\0', ' '];
  const metadata = Object.fromEntries(texts.map((text) => [text, text]));
  const partsOf = (valueAt) =>
    Object.fromEntries(texts.map((text, i) => [text, fl.tensor(valueAt(i))]));
  await saveCheckpoint(
    path,
    partsOf((i) => i),
    metadata,
  );
  const parts = partsOf(() => -1);
  expect(await loadCheckpoint(path, parts)).toEqual(metadata);
  expect(Object.values(parts).map((x) => x.item())).toEqual([0, 1, 2, 3, 4, 5]);
});

test('a bad file changes nothing, and leaks nothing', async () => {
  const good = encodeCheckpoint(startRun(1).parts);
  const { tensors, metadata } = fl.decodeSafetensors(good);
  const { 'data.words': words, ...others } = tensors;
  const { parts } = startRun(2);
  const before = encodeCheckpoint(parts);
  const { liveBytes } = fl.memory();
  const withWords = (change) =>
    fl.scope(() => fl.encodeSafetensors({ ...others, 'data.words': change(words) }, metadata));
  for (const [bytes, message] of [
    [good.subarray(0, -1), /cut off/],
    [fl.encodeSafetensors(tensors), /not a checkpoint/],
    [fl.encodeSafetensors(tensors, { 'fourlane.checkpoint': '2' }), /newer Fourlane/],
    [fl.encodeSafetensors(others, metadata), /lacks "data.words"/],
    [withWords((x) => x.slice([1])), /must be \[2\], not \[1\]/],
    [withWords((x) => x.cast('float32')), /must be uint64, not float32/],
  ]) {
    await expect(loadCheckpoint(bytes, parts)).rejects.toThrow(message);
    expect(encodeCheckpoint(parts)).toEqual(before);
    expect(fl.memory().liveBytes).toBeLessThanOrEqual(liveBytes);
  }
});

test('what a checkpoint could not hold is an error, not left out', () => {
  const x = fl.tensor(1);
  expect(() => encodeCheckpoint({ progress: { x, epoch: 3 } })).toThrow(/"progress.epoch" is none/);
  expect(() => encodeCheckpoint({ model: undefined })).toThrow(/"model" is none/);
  expect(() => encodeCheckpoint({ a: { 'b.c': x, b: { c: x } } })).toThrow(
    /two tensors have the path "a.b.c"/,
  );
  expect(() => encodeCheckpoint(startRun(1).parts.model)).toThrow(/parts by name/);
});

test('saving replaces the file whole, through a link and with its permissions', async () => {
  const link = join(folder, 'latest');
  fs.writeFileSync(path, 'old');
  fs.chmodSync(path, 0o666);
  fs.symlinkSync(path, link);
  const reader = fs.openSync(path);
  await Promise.all([2 ** 20, 1].map((size) => saveCheckpoint(link, { x: fl.ones(size) })));
  expect(fs.readFileSync(reader, 'utf8')).toBe('old');
  fs.closeSync(reader);
  expect((await fl.loadSafetensors(path)).tensors.x.shape).toEqual([1]);
  expect(fs.statSync(path).mode & 0o777).toBe(0o666);
  expect(fs.readdirSync(folder).sort()).toEqual(['latest', 'run.safetensors']);
});

test('a save that fails leaves the old file, and no draft', async () => {
  const parts = { x: fl.ones(1) };
  fs.writeFileSync(path, 'old');
  const rename = jest.spyOn(fs.promises, 'rename').mockRejectedValueOnce(new Error('disk full'));
  await expect(saveCheckpoint(path, parts)).rejects.toThrow(
    fourlaneError('save_failed', /disk full/),
  );
  rename.mockRestore();
  await expect(saveCheckpoint(folder, parts)).rejects.toThrow(/not a regular file/);
  await expect(saveCheckpoint(undefined, parts)).rejects.toThrow(/expected a path/);
  expect(fs.readFileSync(path, 'utf8')).toBe('old');
  expect(fs.readdirSync(folder)).toEqual(['run.safetensors']);
});
