const { readFileSync } = require('node:fs');
const { join } = require('node:path');

const { fourlaneError } = require('../support/expectations.cjs');
const fl = require('../support/fourlane.cjs');
const { runScript } = require('../support/script.cjs');
const { plain, tidy } = require('../support/training.cjs');
const { ARRAYS } = require('../support/values.cjs');

const pathOf = (name) => join(__dirname, '../fixtures/files', name);
const read = (name) => readFileSync(pathOf(name));
/** As in tests/fixtures/files/write.py. */
const valuesIn = (dtype) =>
  fl.tensor(
    [
      [0, 1, 2],
      [3, 100, 127],
    ],
    { dtype },
  );
const expectEqual = (x, y) => expect(plain({ x })).toEqual(plain({ x: y }));

describe('.npy', () => {
  test.each(Object.keys(ARRAYS).filter((dtype) => dtype !== 'bfloat16'))(
    '%s is read and written as NumPy does',
    tidy((dtype) => {
      const file = read(`${dtype}.npy`);
      expectEqual(fl.decodeNpy(file), valuesIn(dtype));
      const ours = Buffer.from(fl.encodeNpy(valuesIn(dtype).transpose().clone().transpose()));
      // Python's syntax leaves spaces and trailing commas free.
      const normal = (bytes) => [
        bytes.toString('latin1', 0, 128).replace(/,? *([)}])| /g, '$1'),
        bytes.subarray(128),
      ];
      expect(normal(ours)).toEqual(normal(file));
    }),
  );

  test(
    'either byte order and memory order, later versions, and odd shapes',
    tidy(() => {
      for (const dtype of ['float16', 'int32', 'float64'])
        expectEqual(fl.decodeNpy(read(`${dtype}-big-endian.npy`)), valuesIn(dtype));
      expectEqual(
        fl.decodeNpy(read('fortran.npy')),
        fl.arange(24, { dtype: 'int16' }).reshape([2, 3, 4]),
      );
      expectEqual(fl.decodeNpy(read('version3.npy')), valuesIn('float32'));
      for (const [name, x] of [
        ['scalar', fl.tensor(1n - 2n ** 63n)],
        ['empty', fl.zeros([0, 3])],
      ]) {
        expectEqual(fl.decodeNpy(read(`${name}.npy`)), x);
        expectEqual(fl.decodeNpy(fl.encodeNpy(x)), x);
      }
    }),
  );

  test(
    'a dtype that either side lacks is named',
    tidy(() => {
      expect(() => fl.decodeNpy(read('complex.npy'))).toThrow(fourlaneError('unsupported', /<c8/));
      expect(() => fl.encodeNpy(valuesIn('bfloat16'))).toThrow(/NumPy has no bfloat16/);
    }),
  );

  test('loads from a path', async () =>
    expectEqual(await fl.loadNpy(pathOf('int8.npy')), valuesIn('int8')));
});

describe('safetensors', () => {
  const expected = () => ({
    tensors: plain(
      Object.fromEntries([
        ...Object.keys(ARRAYS).map((dtype) => [dtype, valuesIn(dtype)]),
        ...['', '__proto__', 'a "b"\\\n/', 'é 重み 😀'].map((name) => [name, fl.tensor(1.5)]),
        ['empty', fl.zeros([0, 3])],
      ]),
    ),
    metadata: { 'note\t': 'ü\0' },
  });
  const contents = ({ tensors, metadata }) => ({ tensors: plain(tensors), metadata });

  test(
    "Python's file is read, and survives being written again",
    tidy(() => {
      const file = fl.decodeSafetensors(read('python.safetensors'));
      expect(contents(file)).toEqual(expected());
      expect(
        contents(fl.decodeSafetensors(fl.encodeSafetensors(file.tensors, file.metadata))),
      ).toEqual(expected());
      expect(fl.decodeSafetensors(fl.encodeSafetensors({}))).toEqual({ tensors: {}, metadata: {} });
    }),
  );

  test('loading may be the first thing that a program does', () => {
    const first = runScript(`
      const { tensors } = await fl.loadSafetensors('tests/fixtures/files/python.safetensors');
      return tensors[''].toArray();
    `);
    expect(first).toBe(1.5);
  });

  test(
    'a view is written in row-major order',
    tidy(() => {
      const bytes = fl.encodeSafetensors({ x: valuesIn('uint8').transpose().flip(0) });
      expect([...bytes.subarray(-6)]).toEqual([2, 127, 1, 100, 0, 3]);
    }),
  );

  test('a stream may break anywhere', async () => {
    const bytes = [...read('python.safetensors')].map((byte) => Uint8Array.of(byte));
    const stream = new ReadableStream({
      pull: (queue) => (bytes.length > 0 ? queue.enqueue(bytes.shift()) : queue.close()),
    });
    expect(contents(await fl.loadSafetensors(new Response(stream)))).toEqual(expected());
  });

  const entry = (offsets, dtype = 'U8') =>
    `{"dtype":"${dtype}","shape":[2],"data_offsets":[${offsets}]}`;
  test.each([
    [`{"a":${entry([0, 3])}}`, /offsets of "a" do not fit/],
    [`{"a":${entry([0, 2])},"b":${entry([1, 3])}}`, /"b" overlaps/],
    [`{"a":${entry([0, 2])},"a":${entry([2, 4])}}`, /two tensors named "a"/],
    [`{"a":${entry([0, 2], 'F8_E4M3')}}`, /"F8_E4M3" is not supported/],
    [`{"a":${entry([0, 2])}}`, /goes on after its last tensor/],
    ['{"a":', /not the JSON that was expected/],
  ])(
    'refuses the header %s',
    tidy((header, message) => {
      const file = Buffer.alloc(8 + header.length + 4);
      file.writeUInt32LE(header.length);
      file.write(header, 8);
      expect(() => fl.decodeSafetensors(file)).toThrow(message);
    }),
  );

  test(
    'refuses what it cannot write',
    tidy(() => {
      expect(() => fl.encodeSafetensors({ x: [1] })).toThrow(/expected a tensor/);
      expect(() => fl.encodeSafetensors({}, { epoch: 3 })).toThrow(/strings, not Number 3/);
      expect(() => fl.encodeSafetensors({ __metadata__: fl.ones(1) })).toThrow(/cannot be named/);
    }),
  );
});

describe.each([
  ['decodeNpy', 'int32.npy'],
  ['decodeSafetensors', 'python.safetensors'],
])('%s', (decode, name) => {
  test(
    'says that a file is cut off, wherever it is',
    tidy(() => {
      const file = read(name);
      for (let size = 1; size < file.length; size++)
        expect(() => fl[decode](file.subarray(0, size))).toThrow(
          fourlaneError('invalid_model', /cut off/),
        );
    }),
  );

  test.each([
    ['', /empty/],
    ['<!DOCTYPE html><title>Not found</title>', /HTML/],
    ['version https://git-lfs.github.com/spec/v1', /Git LFS/],
    ['PK\x03\x04 and what follows', /ZIP archive/],
    ['some other words', /this is not a/],
  ])(
    'says what %j is',
    tidy((text, message) => {
      expect(() => fl[decode](Buffer.from(text))).toThrow(fourlaneError('invalid_model', message));
    }),
  );
});

describe('ImageData', () => {
  const image = { width: 2, height: 1, data: Uint8ClampedArray.of(1, 2, 3, 4, 5, 6, 7, 255) };

  test(
    'becomes height, width and channels, and back',
    tidy(() => {
      expectEqual(
        fl.fromImageData(image),
        fl.tensor(
          [
            [
              [1, 2, 3],
              [5, 6, 7],
            ],
          ],
          { dtype: 'uint8' },
        ),
      );
      expect(fl.toImageData(fl.fromImageData(image, { channels: 4 }))).toMatchObject(image);
    }),
  );

  test(
    'is grey and opaque from one channel, with values scaled and limited',
    tidy(() => {
      const reds = (x) => [...fl.toImageData(x).data].filter((_, i) => i % 4 === 0);
      expect([...fl.toImageData(fl.tensor([[0.2]])).data]).toEqual([51, 51, 51, 255]);
      expect(reds(fl.tensor([[-1, 0.5, 2, NaN]]))).toEqual([0, 128, 255, 0]);
      expect(reds(fl.tensor([[-1, 7, 300]], { dtype: 'int32' }))).toEqual([0, 7, 255]);
      expect(reds(fl.tensor([[true, false]]))).toEqual([255, 0]);
    }),
  );

  test(
    'refuses other shapes',
    tidy(() => {
      expect(() => fl.toImageData(fl.ones([3, 8, 8]))).toThrow(/channels last, not \[3,8,8\]/);
      expect(() => fl.fromImageData({ ...image, width: 3 })).toThrow(/needs 12 values, not 8/);
    }),
  );
});

test("a Response over a program's byte stream ends when that closes", async () => {
  const pieces = [Uint8Array.of(1, 2), Uint8Array.of(3)];
  const pull = (controller) =>
    pieces.length > 0 ? controller.enqueue(pieces.shift()) : controller.close();
  const bytes = await fl.loadBytes(new Response(new ReadableStream({ type: 'bytes', pull })));
  expect([...bytes]).toEqual([1, 2, 3]);
});
