// Tiny stand-ins for the files that the manual's samples name, on the disk and on a hub.

const { execFile } = require('node:child_process');
const { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } = require('node:fs');
const { join } = require('node:path');

const fl = require('../support/fourlane.cjs');
const { serveHub } = require('../support/hub.cjs');
const { model } = require('../support/onnx.cjs');
const { floats, NUMERALS, parrot } = require('../support/site-models.cjs');
const { random } = require('../support/values.cjs');
const { ROOT } = require('./manual.cjs');

const ids = { dtype: 'int64', shape: ['batch_size', 'sequence_length'] };
const BERT = model({ input_ids: ids, attention_mask: ids, token_type_ids: ids }, (g, x) =>
  g.Gather(random([8000, 4]), x, { name: 'last_hidden_state' }),
);

const filesOnDisk = () => ({
  'model.onnx': model({ input: floats(3) }, (g, x) => g.Relu(x, { name: 'output' })),
  'bert.onnx': BERT,
  'classifier.onnx': model({ pixels: floats(1, 3, 8, 8) }, (g, x) => g.GlobalAveragePool(x)),
  'silero_vad.onnx': model(
    { input: floats(1, 'samples'), state: floats(2, 1, 128), sr: { dtype: 'int64', shape: [] } },
    (g, x, state) => [g.ReduceMean(x, { name: 'output' }), g.Cos(state, { name: 'stateN' })],
  ),
  'model.gguf': parrot('Paris'),
  'cat.npy': fl.encodeNpy(fl.ones([1, 3, 8, 8])),
  'english.txt': 'Two.\n',
  'german-sample.txt': 'eins zwei drei\n',
});

/**
 * Keeps a folder of them for the tests around the call. It is within the package, so that programs
 * there can import it by name.
 */
function useStandIns() {
  mkdirSync(join(ROOT, 'build'), { recursive: true });
  const folder = mkdtempSync(join(ROOT, 'build/samples-'));
  let hub;
  beforeAll(async () => {
    for (const [name, bytes] of Object.entries(filesOnDisk()))
      writeFileSync(join(folder, name), bytes);
    cpSync(NUMERALS['Xenova/opus-mt-en-de'], join(folder, 'opus-mt-en-de'), { recursive: true });
    hub = await serveHub({
      ...NUMERALS,
      'Xenova/all-MiniLM-L6-v2/onnx/model.onnx': BERT,
      'Xenova/all-MiniLM-L6-v2/tokenizer.json': Buffer.from('{}'),
    });
  });
  afterAll(async () => {
    await hub.close();
    rmSync(folder, { recursive: true });
  });

  /** Gives the output of a program that must succeed. Its cache is not the user's. */
  const run = (program, ...args) =>
    new Promise((resolve, reject) => {
      const cache = join(folder, 'cache');
      const env = { ...process.env, FOURLANE_CACHE: cache, HF_ENDPOINT: hub.url, HF_TOKEN: '' };
      execFile(program, args, { cwd: folder, env }, (error, stdout) =>
        error ? reject(error) : resolve(stdout),
      ).stdin.end();
    });
  return { folder, run };
}

module.exports = { useStandIns };
