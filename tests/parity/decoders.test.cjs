// Language models on the native runners named in FOURLANE_PARITY_RUNNERS. tests/js checks the wasm
// builds against their oracles.

const { execFileSync } = require('node:child_process');
const { readFileSync, writeFileSync } = require('node:fs');
const { join } = require('node:path');

const { loadLanguageModel } = require('fourlane/text');

const { FLOAT_MODELS } = require('../fixtures/decoders/models.cjs');
const { blocksWithExtremes } = require('../fixtures/decoders/weights.cjs');
const { scratchFolder } = require('../support/folders.cjs');
const { gguf } = require('../support/gguf.cjs');
const { tinyModel } = require('../support/tiny-models.cjs');
const { random, relativeError } = require('../support/values.cjs');
const { byteLengthOf, QUANTIZED_FORMATS } = require('../support/weight-formats.cjs');

/** As in runner.cpp. */
const TOKENS = Array.from({ length: 30 }, (_, i) => i);
const CONTEXT_LENGTH = 64;

/** Its layer adds nothing, and its embeddings fit 8 bits exactly, so no rounding can differ. */
function onlyOutputIn(format) {
  const floats = (values) => ({ bytes: Buffer.from(values.buffer) });
  return tinyModel('llama', {
    width: 512,
    layers: 1,
    type: (name) => (name === 'token_embd' ? 'f32' : format),
    fill(type, shape) {
      if (shape.length === 1) return floats(new Float32Array(shape[0]).fill(1));
      if (type === 'f32')
        return floats(random(shape).data.map((x, i) => (i % 32 ? Math.round(126 * x) : 127)));
      const isOutput = shape[0] % 16 !== 0;
      return {
        bytes: isOutput ? blocksWithExtremes(type, shape) : Buffer.alloc(byteLengthOf(type, shape)),
      };
    },
    hidden: 256,
  });
}

const MODELS = [
  ...Object.entries(FLOAT_MODELS).map(([name, [architecture, options]]) => [
    name,
    tinyModel(architecture, options),
  ]),
  ...['f16', 'bf16'].map((type) => [type, tinyModel('llama', { type })]),
  ...QUANTIZED_FORMATS.map((format) => [format, onlyOutputIn(format)]),
];

const folder = scratchFolder();
const files = MODELS.map((_, index) => join(folder, `${index}.gguf`));
const reference = [];

beforeAll(async () => {
  for (const [index, file] of files.entries()) {
    writeFileSync(file, gguf(MODELS[index][1]));
    const llm = await loadLanguageModel(file, {
      contextLength: CONTEXT_LENGTH,
      cacheDtype: 'float32',
    });
    reference.push((await llm.logits(TOKENS)).data());
    llm.dispose();
  }
});

function runNatively(command, threads) {
  const [program, ...args] = command.split(' ');
  execFileSync(program, [...args, String(threads), ...files]);
  return files.map((file) => new Float32Array(Uint8Array.from(readFileSync(`${file}.out`)).buffer));
}

describe.each(process.env.FOURLANE_PARITY_RUNNERS.split(';'))('%s', (command) => {
  let alone, threaded;
  beforeAll(() => {
    [alone, threaded] = [1, 2].map((threads) => runNatively(command, threads));
  });

  test.each(MODELS.map(([name], index) => [name, index]))(
    '%s: agrees with wasm, and is the same on 2 threads',
    (_, index) => {
      expect(alone[index]).toHaveLength(reference[index].length);
      expect(relativeError(alone[index], reference[index])).toBeLessThan(1e-5);
      expect(threaded[index]).toEqual(alone[index]);
    },
  );
});
