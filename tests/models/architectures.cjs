// Inputs for the architectures that architectures.py exports with seeded random weights.

const { random, value } = require('../support/values.cjs');
const { caches, DECODERS } = require('./decoders.cjs');

const image =
  (height, width = height) =>
  () => ({ pixel_values: random([1, 3, height, width]) });
const audio = (seconds) => () => ({ input_values: random([1, 16000 * seconds]) });

function text(length, cached = 0) {
  return {
    input_ids: random([1, length], { dtype: 'int64', low: 3, high: 8000 }),
    attention_mask: value('int64', [1, cached + length], Array(cached + length).fill(1)),
  };
}

const llama = (length, cached) => () => ({
  ...text(length, cached),
  position_ids: value(
    'int64',
    [1, length],
    Array.from({ length }, (_, i) => cached + i),
  ),
  ...caches(DECODERS.llama, '', cached),
});

/** A name, a key in files.cjs and inputs. A quantised model adds the key of its float32 source. */
const ARCHITECTURES = [
  ['EfficientNet-B0', 'efficientNet', image(224)],
  ['MobileNetV3-small', 'mobileNetV3', image(224)],
  ['ConvNeXt-atto', 'convNeXt', image(224)],
  ['Swin-tiny', 'swin', image(224)],
  ['MobileViT-XXS', 'mobileVit', image(256)],
  ['DenseNet-121', 'denseNet', image(224)],
  ['ShuffleNetV2', 'shuffleNet', image(224)],
  ['RegNetY-400MF', 'regNet', image(224)],
  ['GhostNet', 'ghostNet', image(224)],
  ['EfficientViT-B0', 'efficientVit', image(224)],
  ['SegFormer-B0', 'segFormer', image(256)],
  ['U-Net', 'uNet', image(128)],
  ['Upscaler x4', 'upscaler', image(128)],
  ['Style transfer', 'styleTransfer', image(128)],
  ['CRNN', 'crnn', image(32, 320)],
  ['wav2vec 2.0, 2 s', 'wav2vec2', audio(2)],
  ['Conformer, 2 s', 'conformer', audio(2)],
  ['DeBERTa, 128 tokens', 'deberta', () => text(128)],
  ['ModernBERT, 128 tokens', 'modernBert', () => text(128)],
  ['MPNet, 32 tokens', 'mpNet', () => text(32)],
  ['Llama, 64 tokens', 'llama', llama(64, 8)],
  ['Llama step', 'llama', llama(1, 256)],
  ['EfficientNet-B0 int8', 'efficientNetInt8', image(224), 'efficientNet'],
  ['U-Net fp16', 'uNetFp16', image(128), 'uNet'],
  ['DeBERTa q8, 128 tokens', 'debertaQ8', () => text(128), 'deberta'],
  ['SegFormer-B0 q8', 'segFormerQ8', image(256), 'segFormer'],
].map(([name, key, inputs, exact]) => ({ name, key, inputs, exact }));

module.exports = { ARCHITECTURES, audio, llama };
