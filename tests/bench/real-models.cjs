// The workloads that are real models. `npm run models` puts their files in the cache folder.

const { ARCHITECTURES, audio, llama } = require('../models/architectures.cjs');
const { FILES } = require('../models/files.cjs');
const { caches, DECODERS } = require('../models/decoders.cjs');
const { loudness } = require('../models/loudness.cjs');
const { ints, random, scalar, sizeOf, value } = require('../support/values.cjs');

/** A last-bit difference can change how an activation is rounded to 8 or 16 bits. */
const ROUNDED = 0.1;
/** These models amplify such differences when fed noise. tests/models checks them on real input. */
const AMPLIFIED = { whisperQ8: 0.5, piper: 1e-3 };
const CACHED_TOKENS = 32;

const filled = (shape, element) => value('int64', shape, Array(sizeOf(shape)).fill(element));
const tokens = (shape, low = 1000, high = 20000) => random(shape, { dtype: 'int64', low, high });

const workload = (name, key, inputs, tolerance) => ({
  name,
  file: FILES[key],
  inputs,
  tolerance,
  // In a real loop these are tensors that an earlier run gave, not arrays to make tensors of.
  carried: /^past_key_values|^encoder_hidden_states/,
});

function miniLmInputs(shape) {
  return {
    input_ids: tokens(shape),
    attention_mask: filled(shape, 1),
    token_type_ids: filled(shape, 0),
  };
}

const sentence = (length) => () => miniLmInputs([1, length]);
const image = () => ({ pixel_values: random([1, 3, 224, 224]) });
const spectrogram = () => ({ input_features: random([1, 80, 3000]) });
const source = () => ({ input_ids: tokens([1, 32]), attention_mask: filled([1, 32], 1) });

const gpt2Step = () => ({
  input_ids: tokens([1, 1]),
  attention_mask: filled([1, CACHED_TOKENS + 1], 1),
  position_ids: filled([1, 1], CACHED_TOKENS),
  ...caches(DECODERS.gpt2, '', CACHED_TOKENS),
});

const mergedStep = (decoder, sourceLength) => ({
  input_ids: tokens([1, 1]),
  encoder_hidden_states: random([1, sourceLength, decoder.heads * decoder.headSize]),
  use_cache_branch: value('bool', [1], [1]),
  ...caches(decoder, 'decoder.', CACHED_TOKENS),
  ...caches(decoder, 'encoder.', sourceLength),
});
const whisperStep = () => mergedStep(DECODERS.whisper, 1500);
const t5Step = () => ({
  ...mergedStep(DECODERS.t5, 32),
  encoder_attention_mask: filled([1, 32], 1),
});

const frame = () => ({
  input: random([1, 576]),
  state: random([2, 1, 128]),
  sr: scalar(16000, 'int64'),
});

const piperPhonemes = () => ({
  input: tokens([1, 48], 14, 38),
  input_lengths: ints(48),
  scales: value('float32', [3], [0, 1, 0]),
});

/** "Good morning." It needs a real voice, as a random style makes the vocoder unstable. */
const kokoroPhonemes = (voice) => ({
  input_ids: value(
    'int64',
    [1, 15],
    [0, 92, 156, 135, 46, 16, 55, 156, 76, 158, 56, 102, 112, 4, 0],
  ),
  style: value('float32', [1, 256], new Float32Array(voice.buffer).slice(13 * 256, 14 * 256)),
  speed: value('float32', [1], [1]),
});

const REAL_MODELS = [
  workload('MiniLM q8, 16 tokens', 'miniLmQ8', sentence(16), ROUNDED),
  workload('MiniLM q8, 128 tokens', 'miniLmQ8', sentence(128), ROUNDED),
  workload('MiniLM q4, 16 tokens', 'miniLmQ4', sentence(16)),
  workload('MiniLM q4, 128 tokens', 'miniLmQ4', sentence(128)),
  workload('MiniLM fp16, 128 tokens', 'miniLmFp16', sentence(128), ROUNDED),
  workload('ResNet-18', 'resNet', image),
  workload('ResNet-18 int8', 'resNetInt8', image, ROUNDED),
  workload('MobileNetV2', 'mobileNet', image),
  workload('ViT-base', 'vit', image),
  workload('Whisper-tiny encoder', 'whisperEncoder', spectrogram),
  workload('Whisper-tiny q8 encoder', 'whisperEncoderQ8', spectrogram, AMPLIFIED.whisperQ8),
  workload('Whisper-tiny step', 'whisperDecoder', whisperStep),
  workload('Whisper-tiny q8 step', 'whisperDecoderQ8', whisperStep, ROUNDED),
  workload('T5-small encoder, 32 tokens', 't5Encoder', source),
  workload('T5-small step', 't5Decoder', t5Step),
  workload('DistilGPT2 step', 'gpt2', gpt2Step),
  workload('DistilGPT2 q8 step', 'gpt2Q8', gpt2Step, ROUNDED),
  workload('Silero VAD, 32 ms', 'silero', frame),
  workload('Piper, 48 symbols', 'piper', piperPhonemes, AMPLIFIED.piper),
  // No two runtimes give Kokoro the same waveform: see tests/models/voices.test.cjs.
  {
    ...workload('Kokoro, 1.5 s of speech', 'kokoro', kokoroPhonemes, ROUNDED),
    dataFile: FILES.kokoroVoice,
    summarise: loudness,
  },
  ...ARCHITECTURES.map(({ name, key, inputs, exact }) =>
    workload(`${name}, untrained`, key, inputs, exact && ROUNDED),
  ),
];

/** The same model on inputs of a usual size, and as `larger` on ten times that. */
function growing(name, key, size, inputs) {
  const at = (count) => workload(`${name} ${count}`, key, () => inputs(count));
  return { ...at(size), larger: at(10 * size) };
}

const batchOf = (shape) => (batch) => ({ pixel_values: random([batch, ...shape]) });

const GROWING_MODELS = [
  growing('MiniLM, 64 tokens, batch', 'miniLm', 1, (batch) => miniLmInputs([batch, 64])),
  growing('MiniLM, length', 'miniLm', 50, (length) => miniLmInputs([1, length])),
  growing('ResNet-18, batch', 'resNet', 1, batchOf([3, 224, 224])),
  growing('MobileNetV2, batch', 'mobileNet', 1, batchOf([3, 224, 224])),
  growing('U-Net, height', 'uNet', 64, (height) => batchOf([3, height, 128])(1)),
  growing('wav2vec 2.0, seconds', 'wav2vec2', 2, (seconds) => audio(seconds)()),
  growing('Llama prompt, length', 'llama', 64, (length) => llama(length, 8)()),
];

module.exports = { GROWING_MODELS, miniLmInputs, REAL_MODELS };
