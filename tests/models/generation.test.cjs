const { expectAsAccurate, expectClose, expectSameTokens, onBoth } = require('./agreement.cjs');
const { FILES, REPOSITORIES } = require('./files.cjs');
const { row, spectrogram, tokenizerOf } = require('./inputs.cjs');
const SENTENCE = require('./sentence.json');
const { argmax, perform } = require('./tasks.cjs');

const textOf = (tokenizer, logits) =>
  tokenizer.decode(logits.map(argmax), { skip_special_tokens: true }).trim();

describe('DistilGPT2', () => {
  const tokenizer = tokenizerOf(REPOSITORIES.GPT2);
  const prompt = tokenizer.encode('When the lighthouse keeper opened the door, he').ids;
  let exact;
  const following = (file) => ({ file, prompt, follow: exact.map(argmax) });

  beforeAll(async () => {
    exact = await perform('ort', 'continueText', { file: FILES.gpt2, prompt, limit: 40 });
  });

  test('float32', async () => {
    const ours = await perform('fourlane', 'continueText', following(FILES.gpt2));
    expectClose(ours, exact);
    expectSameTokens(ours, exact);
  });

  test('q8', async () => {
    const [ours, theirs] = await onBoth('continueText', following(FILES.gpt2Q8));
    expectAsAccurate(ours, theirs, exact);
    expectSameTokens(ours, theirs, exact);
  });
});

/** Checks the float32 model, and gives both runtimes' logits. */
async function translateOnBoth(task) {
  const theirs = await perform('ort', 'translate', { ...task, limit: 40 });
  const follow = theirs.logits.map(argmax);
  const ours = await perform('fourlane', 'translate', { ...task, follow });
  return { ours, theirs, follow };
}

function expectSameTranslation({ ours, theirs }) {
  expectClose([ours.encoded.data, ...ours.logits], [theirs.encoded.data, ...theirs.logits]);
  expectSameTokens(ours.logits, theirs.logits);
}

test('T5-small translates', async () => {
  const tokenizer = tokenizerOf(REPOSITORIES.T5);
  const { ids } = tokenizer.encode('translate English to German: The house is very small.');
  const results = await translateOnBoth({
    architecture: 't5',
    encoder: FILES.t5Encoder,
    file: FILES.t5Decoder,
    source: { input_ids: row(ids), attention_mask: row(ids.map(() => 1)) },
    prompt: [tokenizer.token_to_id('<pad>')],
    end: tokenizer.token_to_id('</s>'),
  });
  expectSameTranslation(results);
  expect(textOf(tokenizer, results.ours.logits)).toBe('Das Haus ist sehr klein.');
});

describe('Whisper-tiny transcribes', () => {
  const tokenizer = tokenizerOf(REPOSITORIES.WHISPER);
  const idOf = (name) => tokenizer.token_to_id(`<|${name}|>`);
  const task = {
    architecture: 'whisper',
    encoder: FILES.whisperEncoder,
    file: FILES.whisperDecoder,
    source: spectrogram(),
    prompt: ['startoftranscript', 'en', 'transcribe', 'notimestamps'].map(idOf),
    end: idOf('endoftext'),
  };
  let exact;
  beforeAll(async () => (exact = await translateOnBoth(task)));

  test('in float32', () => {
    expectSameTranslation(exact);
    expect(textOf(tokenizer, exact.ours.logits)).toBe(SENTENCE.text);
  });

  test('in q8', async () => {
    const [ours, theirs] = await onBoth('translate', {
      ...task,
      encoder: FILES.whisperEncoderQ8,
      file: FILES.whisperDecoderQ8,
      follow: exact.follow,
    });
    expectAsAccurate([ours.encoded.data], [theirs.encoded.data], [exact.theirs.encoded.data]);
    expectAsAccurate(ours.logits, theirs.logits, exact.theirs.logits);
    expectSameTokens(ours.logits, theirs.logits, exact.theirs.logits);
  });
});
