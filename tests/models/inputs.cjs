// The real inputs, as each model wants them.

const { readFileSync } = require('node:fs');
const { join } = require('node:path');

const { Tokenizer } = require('@huggingface/tokenizers');

const { MODEL_FOLDER } = require('../support/minilm.cjs');
const { ints, value } = require('../support/values.cjs');
const { FILES } = require('./files.cjs');
const { phonemes } = require('./sentence.json');

const WAV_HEADER_SIZE = 44;
const STYLE_SIZE = 256;

const pathOf = (file) => join(MODEL_FOLDER, '../..', file);
const readJson = (file) => JSON.parse(readFileSync(pathOf(file), 'utf8'));
const readArray = (Type, file) => new Type(new Uint8Array(readFileSync(pathOf(file))).buffer);
const row = (ids) => value('int64', [1, ids.length], ids);

const tokenizerOf = (repository) =>
  new Tokenizer(
    readJson(`${repository}/tokenizer.json`),
    readJson(`${repository}/tokenizer_config.json`),
  );

/** A tabby cat, channel first. */
function photograph(mean, deviation) {
  const pixels = readArray(Uint8Array, FILES.pixels);
  const planes = [0, 1, 2].flatMap((channel) =>
    Array.from(
      { length: pixels.length / 3 },
      (_, i) => (pixels[3 * i + channel] / 255 - mean[channel]) / deviation[channel],
    ),
  );
  return { pixel_values: value('float32', [1, 3, 224, 224], planes) };
}

/** sentence.json, spoken at 16 kHz between two seconds of silence. */
function speech() {
  const samples = readArray(Int16Array, FILES.speech).subarray(WAV_HEADER_SIZE / 2);
  return Float32Array.from(samples, (sample) => sample / 32768);
}

const spectrogram = () => ({
  input_features: value('float32', [1, 80, 3000], readArray(Float32Array, FILES.spectrogram)),
});

function piperSentence() {
  const { phoneme_id_map: idsOf } = readJson(FILES.piperConfig);
  const ids = [...[...`^${phonemes}$`].join('_')].flatMap((symbol) => idsOf[symbol]);
  // The first and last scales multiply the noise.
  const scales = value('float32', [3], [0, 1, 0]);
  return { input: row(ids), input_lengths: ints(ids.length), scales };
}

/** This export of Kokoro draws no noise. A voice has a style for each length of input. */
function kokoroSentence() {
  const { vocab } = readJson(FILES.kokoroTokenizer).model;
  const styles = readArray(Float32Array, FILES.kokoroVoice).subarray(STYLE_SIZE * phonemes.length);
  return {
    input_ids: row([...`$${phonemes}$`].map((symbol) => vocab[symbol])),
    style: value('float32', [1, STYLE_SIZE], styles.subarray(0, STYLE_SIZE)),
    speed: value('float32', [1], [1]),
  };
}

module.exports = {
  kokoroSentence,
  pathOf,
  photograph,
  piperSentence,
  readJson,
  row,
  spectrogram,
  speech,
  tokenizerOf,
};
