// Texts to tokenize, and the least GGUF file that can hold a vocabulary.

const { gguf, typed } = require('./gguf.cjs');
const { tinyModel } = require('./tiny-models.cjs');

const PASSAGE = [
  "Hello, world! I'm sure they'll say it's fine; WE'RE NOT, and she'D agree. 'tis o'clock.",
  'Größere Übungen für die Straße. Où est l’hôtel ? ¿Dónde está el niño? İstanbul, Việt Nam.',
  'Съешь ещё этих булок. Καλημέρα κόσμε. שלום עולם. مرحبا بالعالم ١٢٣٤.',
  '今天天气很好，我们去公园。東京タワーは高いです。안녕하세요 여러분. สวัสดีครับ नमस्ते दुनिया',
  '🙂🙂 👩‍👩‍👧‍👦 🇳🇴 👍🏽! ❤️ x²+½ = Ⅷ, 𝒳 e\u0301 ﬁ',
  '1 22 333 4444 1234567 3.14159 -0x1F $1,000.50 2024-02-29T12:00',
  'def parseHTTPResponse(self, *args):\n\tif a<=b && c!=d:\n        return {"k": [x**2]}  # a/b//\n\n',
  'const url = `https://a.b/c?d=${e}`;\r\n\r\n    /* __proto__ */ }\n/\n',
  'spaces:  two   three    four \t tab\u00a0nbsp\u3000wide\u0085next\ufeffmark\u2028line  7   \n \n  x',
].join('\n');

const TEXTS = [
  PASSAGE,
  'a',
  ' a',
  '  ',
  '\n',
  '\ufeffHello ',
  ' '.repeat(45),
  '<s>Hello</s> world<|im_start|> it<|im_end|>\n<|end|>\n we<|endoftext|> [INST] are',
  'so<think> it</think>\n<think><think> <thin',
];

const UNMARKED_TEXTS = TEXTS.map((text) => text.replace(/\p{M}/gu, ''));

function fileWithVocabulary({ tokens, types, scores, merges }, metadata) {
  const keys = {
    'tokenizer.ggml.model': merges ? 'gpt2' : 'llama',
    'tokenizer.ggml.tokens': tokens,
    'tokenizer.ggml.token_type': typed('int32', types),
    'tokenizer.ggml.scores': scores && typed('float32', scores),
    'tokenizer.ggml.merges': merges,
    'tokenizer.ggml.bos_token_id': merges && tokens.indexOf('<|endoftext|>'),
    'tokenizer.ggml.eos_token_id': merges && tokens.indexOf('<|endoftext|>'),
    'tokenizer.ggml.add_bos_token': undefined,
    ...metadata,
  };
  const sizes = { vocabulary: tokens.length, layers: 1, width: 32, tied: true };
  return gguf(tinyModel('llama', { ...sizes, metadata: keys }));
}

module.exports = { fileWithVocabulary, PASSAGE, TEXTS, UNMARKED_TEXTS };
