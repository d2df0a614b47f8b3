// Seeded language models, with the keys and tensors that llama.cpp's converter writes.
// `gguf(tinyModel())`, with gguf.cjs, is a file that loads and chats, in gibberish.

const { float, typed } = require('./gguf.cjs');
const { randomWeights } = require('./weight-formats.cjs');

const CONTROL_TOKENS = ['<|endoftext|>', '<|im_start|>', '<|im_end|>'];
const MERGES = ['Ġ t', 'h e', 'Ġt he', 'i n', 'Ġ a', 'e r', 'o n', 'l l', 'H e', 'He ll', 'Hell o'];
const CHAT_TEMPLATE =
  "{% for message in messages %}{{ '<|im_start|>' + message['role'] + '\n' + message['content'] + '<|im_end|>\n' }}{% endfor %}" +
  "{% if add_generation_prompt %}{{ '<|im_start|>assistant\n' }}{% endif %}";

/** Byte-level vocabularies spell unprintable bytes with the characters from U+0100 on. */
function byteTokens() {
  let spare = 256;
  const isPrintable = (byte) => (byte > 32 && byte < 127) || (byte > 160 && byte !== 173);
  return Array.from({ length: 256 }, (_, byte) =>
    String.fromCharCode(isPrintable(byte) ? byte : spare++),
  );
}

/** Ids below 256 are the bytes. Merged and control tokens follow. */
const TOKENS = [...byteTokens(), ...MERGES.map((pair) => pair.replace(' ', '')), ...CONTROL_TOKENS];

function tokenizer(vocabulary) {
  const tokens = Array.from({ length: vocabulary }, (_, id) => TOKENS[id] ?? `[PAD${id}]`);
  const [NORMAL, CONTROL, UNUSED] = [1, 3, 5];
  const typeOf = (token, id) =>
    CONTROL_TOKENS.includes(token) ? CONTROL : id < TOKENS.length ? NORMAL : UNUSED;
  return {
    'tokenizer.ggml.model': 'gpt2',
    'tokenizer.ggml.pre': 'gpt-2',
    'tokenizer.ggml.tokens': tokens,
    'tokenizer.ggml.token_type': typed('int32', tokens.map(typeOf)),
    'tokenizer.ggml.merges': MERGES,
    'tokenizer.ggml.bos_token_id': TOKENS.indexOf('<|endoftext|>'),
    'tokenizer.ggml.eos_token_id': TOKENS.indexOf('<|im_end|>'),
    'tokenizer.ggml.add_bos_token': false,
    'tokenizer.chat_template': CHAT_TEMPLATE,
  };
}

const GEMMA_NORMS = ['attn_norm', 'post_attention_norm', 'ffn_norm', 'post_ffw_norm'];
const ownHeadSize = (size) => ({ 'attention.key_length': size, 'attention.value_length': size });

/** What sets each apart: its default sizes, its tensors, and the keys that it adds. */
const ARCHITECTURES = {
  llama: {
    keys: ({ headSize, vocabulary }) => ({
      vocab_size: vocabulary,
      'rope.freq_base': float(100000),
      'rope.dimension_count': headSize,
    }),
  },
  qwen2: { biased: /attn_[qkv]$/, keys: () => ({ 'rope.freq_base': float(1000000) }) },
  qwen3: {
    headSize: 32,
    headNorms: true,
    keys: ({ headSize }) => ({ 'rope.freq_base': float(1000000), ...ownHeadSize(headSize) }),
  },
  gemma: { headSize: 32, kvHeads: 1, tied: true, keys: ({ headSize }) => ownHeadSize(headSize) },
  gemma2: {
    headSize: 32,
    tied: true,
    norms: GEMMA_NORMS,
    keys: ({ headSize }) => ({
      ...ownHeadSize(headSize),
      attn_logit_softcapping: float(3),
      final_logit_softcapping: float(4),
      'attention.sliding_window': 20,
    }),
  },
  gemma3: {
    layers: 7, // Every sixth attends past the window.
    headSize: 32,
    tied: true,
    norms: GEMMA_NORMS,
    headNorms: true,
    keys: ({ headSize }) => ({
      ...ownHeadSize(headSize),
      'rope.freq_base': float(1000000),
      'attention.sliding_window': 20,
    }),
  },
  phi2: {
    kvHeads: 4,
    norms: ['attn_norm'],
    biased: /attn|ffn|output/,
    feedForward: 'plain',
    keys: ({ headSize }) => ({
      'attention.layer_norm_rms_epsilon': undefined,
      'attention.layer_norm_epsilon': 1e-5,
      'rope.dimension_count': headSize / 2,
    }),
  },
  phi3: {
    fusedQkv: true,
    feedForward: 'fused',
    keys: ({ headSize, contextLength }) => ({
      'rope.scaling.original_context_length': contextLength,
      'rope.dimension_count': headSize,
      'rope.freq_base': float(10000),
      'attention.sliding_window': 0,
    }),
  },
};

/** Each weight's shape, by name. */
function shapesOf(options) {
  const { width, hidden, headSize, vocabulary } = options;
  const [q, kv] = [options.heads * headSize, options.kvHeads * headSize];
  const layer = {
    ...Object.fromEntries(options.norms.map((name) => [name, [width]])),
    ...(options.fusedQkv
      ? { attn_qkv: [q + 2 * kv, width] }
      : { attn_q: [q, width], attn_k: [kv, width], attn_v: [kv, width] }),
    ...(options.headNorms && { attn_q_norm: [headSize], attn_k_norm: [headSize] }),
    attn_output: [width, q],
    ...(options.feedForward === 'gated' && { ffn_gate: [hidden, width] }),
    ffn_up: [options.feedForward === 'fused' ? 2 * hidden : hidden, width],
    ffn_down: [width, hidden],
  };
  const shapes = { token_embd: [vocabulary, width] };
  for (let index = 0; index < options.layers; index++)
    for (const [name, shape] of Object.entries(layer)) shapes[`blk.${index}.${name}`] = shape;
  return { ...shapes, output_norm: [width], ...(!options.tied && { output: [vocabulary, width] }) };
}

function tensorsOf(options) {
  const tensors = [];
  function add(name, type, shape, deviation, mean) {
    const seed = 10000 * options.seed + tensors.length;
    tensors.push({ name, type, shape, ...options.fill(type, shape, { seed, deviation, mean }) });
  }
  for (const [name, shape] of Object.entries(shapesOf(options))) {
    const type = typeof options.type === 'function' ? options.type(name) : options.type;
    if (shape.length === 1) add(`${name}.weight`, 'f32', shape, 0.2, 1);
    else add(`${name}.weight`, type, shape, 1 / Math.sqrt(shape[1]));
    if (options.biased?.test(name)) add(`${name}.bias`, 'f32', [shape[0]], 0.3);
  }
  for (const [name, values] of Object.entries(options.vectors)) {
    const bytes = Buffer.from(Float32Array.from(values).buffer);
    tensors.push({ name: `${name}.weight`, type: 'f32', shape: [values.length], bytes });
  }
  return tensors;
}

const DEFAULTS = {
  seed: 0,
  layers: 2,
  width: 64,
  hidden: 96,
  heads: 4,
  kvHeads: 2,
  contextLength: 1024,
  vocabulary: TOKENS.length,
  /** The format of the matrices, or a function from a matrix's name to its format. */
  type: 'f32',
  norms: ['attn_norm', 'ffn_norm'],
  feedForward: 'gated',
  /** Further keys, which get the architecture's prefix. */
  settings: {},
  /** Further keys, as they are. */
  metadata: {},
  /** Further tensors, such as rope_freqs, as lists of numbers. */
  vectors: {},
  fill: (...args) => ({ bytes: randomWeights(...args) }),
};

/** Gives { metadata, tensors }. `overrides` replace DEFAULTS and the architecture's own. */
function tinyModel(architecture = 'llama', overrides = {}) {
  const options = { ...DEFAULTS, ...ARCHITECTURES[architecture], ...overrides };
  options.headSize ??= options.width / options.heads;
  const settings = {
    block_count: options.layers,
    context_length: options.contextLength,
    embedding_length: options.width,
    feed_forward_length: options.hidden,
    'attention.head_count': options.heads,
    'attention.head_count_kv': options.kvHeads,
    'attention.layer_norm_rms_epsilon': 1e-5,
    ...options.keys(options),
    ...options.settings,
  };
  const metadata = {
    'general.architecture': architecture,
    'general.name': 'Tiny',
    ...Object.fromEntries(
      Object.entries(settings).map(([key, value]) => [`${architecture}.${key}`, value]),
    ),
    ...tokenizer(options.vocabulary),
    ...options.metadata,
  };
  return { metadata, tensors: tensorsOf(options) };
}

module.exports = { tinyModel, TOKENS };
