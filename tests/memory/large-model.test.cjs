const { loadLanguageModel } = require('fourlane/text');

const fl = require('../support/fourlane.cjs');
const { ggufPieces } = require('../support/gguf.cjs');
const { tinyModel } = require('../support/tiny-models.cjs');
const { byteLengthOf } = require('../support/weight-formats.cjs');

const SHAPE = { width: 2048, hidden: 8192, heads: 32, kvHeads: 8, type: 'q8_0' };
const LAYERS = 56;

async function logitsOf(pieces) {
  const source = new Response(ReadableStream.from(pieces));
  const llm = await loadLanguageModel(source, { contextLength: 16 });
  const logits = (await llm.logits([72, 105, 33])).data();
  llm.dispose();
  return logits;
}

test('a language model of 3.6 GB streams into place, and computes at the top of the heap', async () => {
  // Layers of zeros add nothing, so the last one alone decides the logits.
  const small = tinyModel('llama', { ...SHAPE, layers: 1 });
  const kept = new Map(
    small.tensors.map((tensor) => [tensor.name.replace('.0.', `.${LAYERS - 1}.`), tensor.bytes]),
  );
  const zeros = Buffer.alloc(byteLengthOf(SHAPE.type, [SHAPE.hidden, SHAPE.width]));
  const fill = (type, shape) => ({ bytes: zeros.subarray(0, byteLengthOf(type, shape)) });
  const large = tinyModel('llama', { ...SHAPE, layers: LAYERS, fill });
  for (const tensor of large.tensors) tensor.bytes = kept.get(tensor.name) ?? tensor.bytes;
  const pieces = ggufPieces(large);
  const size = pieces.reduce((sum, { length }) => sum + length, 0);
  expect(size).toBeGreaterThan(3.6e9);

  const logits = await logitsOf(pieces);
  expect(fl.memory().heapBytes).toBeLessThan(1.1 * size);
  expect(logits).toEqual(await logitsOf(ggufPieces(small)));
});
