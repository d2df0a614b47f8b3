const { createHash } = require('node:crypto');

const { loadLanguageModel } = require('fourlane/text');

const expected = require('../fixtures/decoders/expected.json');
const {
  allFloats,
  arbitraryBlocks,
  blocksWithExtremes,
  unquantized,
} = require('../fixtures/decoders/weights.cjs');
const { fourlaneError } = require('../support/expectations.cjs');
const fl = require('../support/fourlane.cjs');
const { gguf } = require('../support/gguf.cjs');
const { tinyModel } = require('../support/tiny-models.cjs');
const { random, relativeError } = require('../support/values.cjs');
const {
  byteLengthOf,
  QUANTIZED_FORMATS,
  WEIGHT_FORMATS,
} = require('../support/weight-formats.cjs');

// Globals are slow to reach from within Jest.
const { abs, floor, max, round, sign } = Math;

/** Activations are rounded to 8 bits in blocks of this many. */
const BLOCK = 32;

const digest = (tensor) => createHash('sha256').update(tensor.data()).digest('hex');
const largest = (values) => values.reduce((most, x) => max(most, abs(x)), 0);
const matrixOf = (type, shape) =>
  fl.QuantizedMatrix.fromBytes(blocksWithExtremes(type, shape), type, shape);

/**
 * Gives the products' worst error, as a share of what rounding can explain. Within each block,
 * activations may be off by `steps` times the 127th part of the largest.
 */
function worstError(matrix, values, steps) {
  const [outputs, inputs] = matrix.shape;
  const rows = values.length / inputs;
  const weights = matrix.dequantize().data();
  const product = fl.quantizedLinear(fl.tensor(values, { shape: [rows, inputs] }), matrix);
  expect(product.shape).toEqual([rows, outputs]);
  const errors = product.data().map((actual, index) => {
    const x = values.subarray(floor(index / outputs) * inputs);
    const w = weights.subarray((index % outputs) * inputs);
    let [sum, bound] = [0, 1e-300];
    for (let start = 0; start < inputs; start += BLOCK) {
      const top = largest(x.subarray(start, start + BLOCK));
      for (let i = start; i < start + BLOCK; i++) {
        sum += x[i] * w[i];
        bound += abs(w[i]) * top * (steps / 127 + 2e-6);
      }
    }
    return abs(actual - sum) / bound;
  });
  return largest(errors);
}

/** Whole numbers that reach 127 in each block, times a power of two: 8 bits hold them exactly. */
const exactActivations = (shape) =>
  random(shape).data.map((x, i) => {
    const block = floor(i / BLOCK);
    const isPeak = i % BLOCK === (7 * block) % BLOCK;
    return (isPeak ? 127 * sign(x) : round(126 * x)) * 2 ** ((block % 5) - 2);
  });

describe.each(QUANTIZED_FORMATS)('%s', (type) => {
  const { length } = WEIGHT_FORMATS[type];

  test('decodes bit for bit as the gguf package does', () => {
    const { bytes, shape } = arbitraryBlocks(type);
    const matrix = fl.QuantizedMatrix.fromBytes(bytes, type, shape);
    expect([matrix.format, matrix.shape, matrix.dequantize().shape]).toEqual([type, shape, shape]);
    expect(digest(matrix.dequantize())).toBe(expected.decoded[type]);
  });

  test('multiplies without loss what 8 bits can hold, at every edge of a tile', () => {
    const sizes = [1, 2, 3, 4, 5, 6, 7, 8, 9, 17].flatMap((rows) => [
      [rows, rows + 10, 3 * length],
      [rows, 18 - rows, length],
    ]);
    for (const [rows, outputs, inputs] of [...sizes, [70, 37, 256], [1, 203, 1280], [5, 9, 4352]]) {
      const error = worstError(
        matrixOf(type, [outputs, inputs]),
        exactActivations([rows, inputs]),
        0,
      );
      expect({ rows, outputs, inputs, isRight: error <= 1 }).toEqual({
        rows,
        outputs,
        inputs,
        isRight: true,
      });
    }
  });

  test('the largest weights and activations overflow no sum', () => {
    const matrix = matrixOf(type, [9, 512]);
    for (const rows of [1, 6]) {
      for (const value of [127, -127, 0]) {
        const values = new Float32Array(rows * 512).fill(value);
        expect(worstError(matrix, values, 0)).toBeLessThanOrEqual(1);
      }
    }
  });

  test('rounds other activations by half a step at most, however large or small', () => {
    const matrix = matrixOf(type, [13, 256]);
    for (const scale of [1e-12, 1, 1e12]) {
      const values = random([5, 256]).data.map((x) => scale * x ** 5);
      expect(worstError(matrix, values, 0.5)).toBeLessThanOrEqual(1);
    }
  });

  test('a row gives the same bits alone and in a batch', () => {
    const matrix = matrixOf(type, [19, 768]);
    const x = random([11, 768]).data;
    const times = (values) =>
      fl.quantizedLinear(fl.tensor(values).reshape([-1, 768]), matrix).data();
    expect(times(x.subarray(-768))).toEqual(times(x).subarray(-19));
  });
});

test.each(['f32', 'f16', 'bf16'])(
  '%s decodes bit for bit as the gguf package does',
  async (type) => {
    // Token i is embedded as the i-th unit vector, and no layer adds to it. So its logits are the
    // i-th column of the output matrix.
    const floats = (values) => ({ bytes: Buffer.from(Float32Array.from(values).buffer) });
    const model = tinyModel('llama', {
      width: 256,
      vocabulary: 256,
      layers: 1,
      fill: (format, shape) => ({ bytes: Buffer.alloc(byteLengthOf(format, shape)) }),
      settings: { 'attention.layer_norm_rms_epsilon': 1e-30 },
      metadata: {
        'tokenizer.ggml.merges': [],
        'tokenizer.ggml.bos_token_id': 0,
        'tokenizer.ggml.eos_token_id': 0,
      },
    });
    const replacements = {
      'token_embd.weight': floats(fl.eye(256).data()),
      'output_norm.weight': floats(Array(256).fill(1 / 16)),
      'output.weight': allFloats(type),
    };
    const tensors = model.tensors.map((old) => ({
      ...old,
      ...replacements[old.name],
      name: old.name,
    }));
    const llm = await loadLanguageModel(gguf({ ...model, tensors }));
    const logits = await llm.logits([...Array(256).keys()]);
    expect(digest(logits.transpose())).toBe(expected.decoded[type]);
    llm.dispose();
  },
);

test.each(Object.keys(WEIGHT_FORMATS))(
  'a model in %s takes little more memory than its file',
  async (type) => {
    const file = gguf(tinyModel('llama', { type, width: 256, hidden: 512, layers: 1, tied: true }));

    const llm = await loadLanguageModel(file, { contextLength: 1 });
    const withModel = fl.memory().liveBytes;
    // Within one task, so that no finalizer frees anything else.
    llm.dispose();
    const freed = withModel - fl.memory().liveBytes;
    expect(freed).toBeGreaterThan(0.9 * file.length);
    expect(freed).toBeLessThan(1.2 * file.length);
  },
);

describe('quantize', () => {
  test("changing the matrix's shape leaves the weight as it was", () => {
    const weight = fl.ones([2, 32]);
    fl.quantize(weight, 'q8_0').shape[0] = 3;
    expect(weight.shape).toEqual([2, 32]);
  });

  const { values, shape } = unquantized();

  test.each(['q4_0', 'q8_0'])('to %s gives the values that the gguf package gives', (type) => {
    const weight = fl.tensor(values, { shape });
    const strided = fl.tensor(weight.transpose().toArray()).transpose();
    for (const source of [weight, strided])
      expect(digest(fl.quantize(source, type).dequantize())).toBe(expected.quantized[type]);
  });

  test('the result multiplies a vector, a stack of matrices, a view or nothing', () => {
    const matrix = fl.quantize(fl.tensor(values, { shape }), 'q8_0');
    const x = fl.tensor(random([6, 96]).data, { shape: [6, 96] });
    const product = fl.quantizedLinear(x, matrix);
    const times = (input) => fl.quantizedLinear(input, matrix).toArray();
    expect(times(fl.tensor(x.toArray()[2]))).toEqual(product.toArray()[2]);
    expect(times(x.reshape([2, 3, 96]))).toEqual(product.reshape([2, 3, 21]).toArray());
    expect(times(fl.tensor(x.transpose().toArray()).transpose())).toEqual(product.toArray());
    expect(fl.quantizedLinear(fl.zeros([0, 96]), matrix).shape).toEqual([0, 21]);
  });

  test("the gradient for the activations is the decoded matrix's", () => {
    const matrix = fl.quantize(fl.tensor(values, { shape }), 'q4_0');
    const gradient = fl.grad((x) => fl.quantizedLinear(x, matrix).sum())(fl.ones([2, 96]));
    const columnSums = matrix.dequantize().sum(0).data();
    expect(relativeError(gradient.data(), [...columnSums, ...columnSums])).toBeLessThan(1e-6);
  });

  test('NaN in a row of activations reaches that row of the product, and no other', () => {
    const x = fl.tensor([Array(32).fill(1), Array(32).fill(1).with(5, NaN)]);
    const product = fl.quantizedLinear(x, fl.quantize(fl.ones([1, 32]), 'q4_0'));
    expect(product.toArray()).toEqual([[expect.closeTo(32, 4)], [NaN]]);
  });

  test('mistakes are refused, with the cause', () => {
    const matrix = fl.quantize(fl.ones([2, 64]), 'q4_0');
    const { fromBytes } = fl.QuantizedMatrix;
    for (const [call, cause] of [
      [() => fl.quantize(fl.ones([2, 48]), 'q4_0'), /48.*32|32.*48/],
      [() => fl.quantize(fl.ones([64]), 'q4_0'), /\[64\]/],
      [() => fl.quantize(fl.ones([2, 256]), 'q4_k'), /only to q4_0 or q8_0/],
      [() => fromBytes(new Uint8Array(18), 'q9_9', [1, 32]), /q9_9/],
      [() => fromBytes(new Uint8Array(35), 'q4_0', [2, 32]), /36.*35|35.*36/],
      [() => fl.quantizedLinear(fl.ones([3, 32]), matrix), /32.*64|64.*32/],
    ]) {
      expect(call).toThrow(fourlaneError(expect.any(String), cause));
    }
    matrix.dispose();
    expect(() => matrix.dequantize()).toThrow(fourlaneError('disposed', /disposed/));
  });
});
