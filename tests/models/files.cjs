// Where each real model, and each real input, lies in the `models` folder of the user's cache.

const MINILM = 'Xenova/all-MiniLM-L6-v2';
const RESNET = 'timm/resnet18.a1_in1k';
const MOBILENET = 'timm/mobilenetv2_100.ra_in1k';
const VIT = 'google/vit-base-patch16-224';
const WHISPER = 'openai/whisper-tiny';
const T5 = 'google-t5/t5-small';
const GPT2 = 'distilbert/distilgpt2';
const PIPER = 'rhasspy/piper-voices';
const KOKORO = 'onnx-community/Kokoro-82M-v1.0-ONNX';
const SMOLLM = 'HuggingFaceTB/SmolLM2-135M-Instruct';

const REPOSITORIES = { MINILM, RESNET, MOBILENET, VIT, WHISPER, T5, GPT2, PIPER, KOKORO, SMOLLM };

/** Those of architectures.py, which have random weights. */
const UNTRAINED = [
  'efficientNet',
  'mobileNetV3',
  'convNeXt',
  'swin',
  'mobileVit',
  'denseNet',
  'shuffleNet',
  'regNet',
  'ghostNet',
  'efficientVit',
  'segFormer',
  'uNet',
  'upscaler',
  'styleTransfer',
  'crnn',
  'wav2vec2',
  'conformer',
  'deberta',
  'modernBert',
  'mpNet',
  'llama',
];

const FILES = {
  miniLm: `${MINILM}/onnx/model.onnx`,
  miniLmConfig: `${MINILM}/config.json`,
  miniLmQ8: `${MINILM}/onnx/model_quantized.onnx`,
  miniLmQ4: `${MINILM}/onnx/model_q4.onnx`,
  miniLmFp16: `${MINILM}/onnx/model_fp16.onnx`,
  resNet: `${RESNET}/onnx/model.onnx`,
  resNetInt8: `${RESNET}/onnx/model_qdq.onnx`,
  mobileNet: `${MOBILENET}/onnx/model.onnx`,
  vit: `${VIT}/onnx/model.onnx`,
  whisperEncoder: `${WHISPER}/onnx/encoder_model.onnx`,
  whisperDecoder: `${WHISPER}/onnx/decoder_model_merged.onnx`,
  whisperEncoderQ8: `${WHISPER}/onnx/encoder_model_quantized.onnx`,
  whisperDecoderQ8: `${WHISPER}/onnx/decoder_model_merged_quantized.onnx`,
  t5Encoder: `${T5}/onnx/encoder_model.onnx`,
  t5Decoder: `${T5}/onnx/decoder_model_merged.onnx`,
  t5EncoderQ8: `${T5}/onnx/encoder_model_quantized.onnx`,
  t5DecoderQ8: `${T5}/onnx/decoder_model_merged_quantized.onnx`,
  t5Translations: `${T5}/parts/translations.json`,
  t5TranslationsQ8: `${T5}/parts/translations_quantized.json`,
  gpt2: `${GPT2}/onnx/model.onnx`,
  gpt2Q8: `${GPT2}/onnx/model_quantized.onnx`,
  silero: 'silero/silero_vad_v5.onnx',
  piper: `${PIPER}/en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx`,
  piperConfig: `${PIPER}/en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx.json`,
  kokoro: `${KOKORO}/onnx/model.onnx`,
  kokoroPitch: `${KOKORO}/parts/pitch.onnx`,
  kokoroExcitation: `${KOKORO}/parts/excitation.onnx`,
  kokoroVocoder: `${KOKORO}/parts/vocoder.onnx`,
  kokoroTokenizer: `${KOKORO}/tokenizer.json`,
  kokoroReference: `${KOKORO}/parts/reference.json`,
  kokoroVoice: `${KOKORO}/voices/af_heart.bin`,
  smolLmConfig: `${SMOLLM}/config.json`,
  smolLmWeights: `${SMOLLM}/model.safetensors`,
  smolLmTokenizer: `${SMOLLM}/tokenizer.json`,
  smolLmTokenizerConfig: `${SMOLLM}/tokenizer_config.json`,
  smolLm: `${SMOLLM}/f16.gguf`,
  smolLmQ8: `${SMOLLM}/q8_0.gguf`,
  smolLmQ4: `${SMOLLM}/q4_0.gguf`,
  // The same model, padded with zeros to a width of 768, which admits K-quants.
  wideLm: `${SMOLLM}/wide/f16.gguf`,
  wideLmQ4: `${SMOLLM}/wide/q4_k_m.gguf`,
  gpt2Tokenizer: `${GPT2}/tokenizer.json`,
  mistralVocabulary: 'mistralai/mistral-common/vocabulary-v3.json',
  ...Object.fromEntries(UNTRAINED.map((key) => [key, `architectures/${key}.onnx`])),
  efficientNetInt8: 'architectures/efficientNet_qdq.onnx',
  uNetFp16: 'architectures/uNet_fp16.onnx',
  debertaQ8: 'architectures/deberta_quantized.onnx',
  segFormerQ8: 'architectures/segFormer_quantized.onnx',
  photograph: 'inputs/cat.png',
  pixels: 'inputs/cat.rgb',
  // From Herman Melville's Moby-Dick, which is in the public domain.
  prose: 'inputs/prose.txt',
  speech: 'inputs/speech.wav',
  spectrogram: 'inputs/speech.mel',
};

module.exports = { FILES, REPOSITORIES, UNTRAINED };
