const { mkdirSync, symlinkSync, writeFileSync } = require('node:fs');
const { join } = require('node:path');
const { pathToFileURL } = require('node:url');

const { serve } = require('../support/browser.cjs');
const { fourlaneError } = require('../support/expectations.cjs');
const { scratchFolder } = require('../support/folders.cjs');
const fl = require('../support/fourlane.cjs');
const { model } = require('../support/onnx.cjs');

/** Element i is i. It spans several chunks. */
const COUNT = 400_000;
const DATA = new Uint8Array(Float32Array.from({ length: COUNT }, (_, i) => i).buffer);

function external(size, entries) {
  const externalData = Object.entries(entries).map(([key, text]) => ({ key, value: `${text}` }));
  return { dtype: 'float32', shape: [size], proto: { dataLocation: 1, externalData } };
}

const joining = (...parts) => model({}, (g) => g.Concat(...parts, { axis: 0, name: 'y' }));
const stored = (location) => joining(external(2, { location, offset: 4 }));

/** Out of order, overlapping, empty, and without an offset or a length. */
const BYTES = joining(
  external(2, { location: './sub/data.bin', offset: 4 * (COUNT - 10), length: 8 }),
  external(COUNT - 20, { location: 'sub/data.bin' }),
  external(0, { location: 'sub/data.bin', offset: 8 }),
  external(1, { location: 'sub/data.bin', offset: 20 }),
);
const EXPECTED = Float32Array.from([COUNT - 10, COUNT - 9, ...Array(COUNT - 20).keys(), 5]);

const root = scratchFolder();
const folder = join(root, 'model');
mkdirSync(join(folder, 'sub'), { recursive: true });
writeFileSync(join(folder, 'model.onnx'), BYTES);
writeFileSync(join(folder, 'sub/data.bin'), DATA);
writeFileSync(join(root, 'outside.bin'), DATA);
symlinkSync(join(root, 'outside.bin'), join(folder, 'link-out'));
symlinkSync(root, join(folder, 'folder-out'));
symlinkSync('sub/data.bin', join(folder, 'link-in'));

let server;
beforeAll(async () => (server = await serve([root])));
afterAll(() => server.close());

function save(bytes) {
  writeFileSync(join(folder, 'other.onnx'), bytes);
  return join(folder, 'other.onnx');
}

async function outputOf(source, options) {
  const loaded = await fl.loadModel(source, options);
  const { y } = await loaded.run({});
  loaded.dispose();
  return y.data();
}

describe.each([false, true])('with worker: %s', (worker) => {
  test.each([
    ['beside a path', () => [join(folder, 'model.onnx')]],
    ['beside a file URL', () => [pathToFileURL(join(folder, 'model.onnx'))]],
    ['beside an HTTP URL', () => [`${server.url}model/model.onnx?version=2`]],
    ['given as bytes', () => [BYTES, { './sub/data.bin': DATA }]],
    ['given as a path', () => [BYTES, { 'sub/data.bin': join(root, 'outside.bin') }]],
  ])('reads external data %s', async (_, make) => {
    const [source, externalData] = make();
    const onProgress = jest.fn();
    const output = await outputOf(source, { worker, externalData, onProgress });
    expect(Buffer.from(output.buffer).equals(Buffer.from(EXPECTED.buffer))).toBe(true);
    const total = BYTES.length + 4 * (COUNT - 8);
    expect(onProgress).toHaveBeenLastCalledWith({ loaded: total, total });
  });

  test('says what is missing or cut off', async () => {
    await expect(outputOf(BYTES, { worker })).rejects.toEqual(
      fourlaneError('load_failed', /"sub\/data.bin": give it in the externalData option/),
    );
    await expect(outputOf(save(stored('absent')), { worker })).rejects.toEqual(
      fourlaneError('load_failed', /external data "absent".*ENOENT/),
    );
    await expect(
      outputOf(BYTES, { worker, externalData: { 'sub/data.bin': DATA.subarray(0, 99) } }),
    ).rejects.toEqual(fourlaneError('invalid_model', /cut off: it has 99 bytes/));
  });
});

test.each([
  () => '../outside.bin',
  () => 'sub/../../outside.bin',
  () => '..\\outside.bin',
  () => join(root, 'outside.bin'),
  () => pathToFileURL(join(root, 'outside.bin')).href,
  () => `${server.url}outside.bin`,
  () => `${server.url.slice(5)}outside.bin`,
  () => 'sub/data.bin\0',
  () => '',
])('refuses the location %s', async (location) => {
  await expect(outputOf(save(stored(location())))).rejects.toEqual(
    fourlaneError('invalid_model', /within the model's folder/),
  );
});

test('follows a link only within the folder', async () => {
  expect([...(await outputOf(save(stored('link-in'))))]).toEqual([1, 2]);
  for (const location of ['link-out', 'folder-out/outside.bin'])
    await expect(outputOf(save(stored(location)))).rejects.toEqual(
      fourlaneError('load_failed', /link out of the model's folder/),
    );
  await expect(outputOf(save(stored('sub')))).rejects.toThrow(/not a regular file/);
});

test('takes a location literally in a URL', async () => {
  save(stored('%2e%2e/outside.bin?a#b'));
  await expect(outputOf(`${server.url}model/other.onnx`)).rejects.toThrow(
    '/model/%252e%252e/outside.bin%3Fa%23b: HTTP 404',
  );
});

test.each([
  [{ offset: -4 }, /offset of its external data is "-4"/],
  [{ offset: '9'.repeat(30) }, /offset of its external data/],
  [{ length: 12 }, /takes 8 bytes, but its external data has 12/],
])('refuses the range %j', async (range, message) => {
  const bytes = joining(external(2, { location: 'sub/data.bin', ...range }));
  await expect(outputOf(save(bytes))).rejects.toEqual(fourlaneError('invalid_model', message));
});
