const { relativeError, value } = require('../support/values.cjs');
const { dataOf, expectClose, onBoth, report } = require('./agreement.cjs');
const { FILES } = require('./files.cjs');
const { kokoroSentence, piperSentence, readJson } = require('./inputs.cjs');
const { loudness } = require('./loudness.cjs');
const { perform } = require('./tasks.cjs');

const runOnce = async (file, inputs) => (await onBoth('run', { file, inputs: [inputs] })).flat();

test('Piper speaks', async () => {
  const [ours, theirs] = dataOf(await runOnce(FILES.piper, piperSentence()));
  expect(theirs.length).toBeGreaterThan(2 * 22050);
  expectClose([ours], [theirs]);
});

// Kokoro turns rounding errors into its noise. It takes the sines of angles of up to 1e5, where
// float32 has two decimals, and then the phases of their spectrum, even in empty bins. ONNX
// Runtime's own native and wasm builds give waveforms that differ by 0.13 of the largest value.
// So each part gets ONNX Runtime's result for the part before, and the whole is compared by its
// loudness, which moves by 0.044 when PyTorch's STFT stands in for ONNX Runtime's.
describe('Kokoro', () => {
  const sentence = kokoroSentence();
  let tone, excitation;
  beforeAll(async () => {
    tone = await onBoth('run', { file: FILES.kokoroPitch, inputs: [sentence] });
    const [pitch, angles] = tone[1];
    excitation = await runOnce(FILES.kokoroExcitation, { pitch, angles });
  });

  test('finds the pitch', () => expectClose(...tone.map(dataOf)));

  test('makes the excitation', () => {
    const [ours, theirs] = excitation.map(({ data }) => {
      const [magnitudes, phases] = [data.slice(0, data.length / 2), data.slice(data.length / 2)];
      return [Math.cos, Math.sin].map((part) => magnitudes.map((m, i) => m * part(phases[i])));
    });
    expectClose(ours, theirs);
  });

  // The oracle is the native build, from which onnxruntime-web is itself 1.6e-4 away here.
  test('speaks, with the noise fixed', async () => {
    const { excitation: rows, waveform } = readJson(FILES.kokoroReference);
    const fixed = value('float32', [1, rows.length, rows[0].length], rows.flat());
    const inputs = [{ ...sentence, excitation: fixed }];
    const ours = await perform('fourlane', 'run', { file: FILES.kokoroVocoder, inputs });
    expectClose(dataOf(ours), [waveform]);
  });

  test('speaks as published, as loudly in every 50 ms', async () => {
    const [ours, theirs] = dataOf(await runOnce(FILES.kokoro, sentence));
    expect(theirs.length).toBeGreaterThan(2 * 24000);
    expect(ours.length).toBe(theirs.length);
    const error = relativeError(loudness(ours), loudness(theirs));
    report(`differs by ${error.toFixed(3)} of the loudest`);
    expect(error).toBeLessThan(0.05);
  });
});
