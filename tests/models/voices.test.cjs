const { dataOf, expectClose, onBoth } = require('./agreement.cjs');
const { FILES } = require('./files.cjs');
const { kokoroSentence, piperSentence } = require('./inputs.cjs');

test.each([
  ['Piper', FILES.piper, piperSentence, 22050],
  ['Kokoro', FILES.kokoro, kokoroSentence, 24000],
])('%s speaks', async (_, file, sentence, sampleRate) => {
  const [ours, theirs] = (await onBoth('run', { file, inputs: [sentence()] })).map(dataOf);
  expect(theirs[0].length).toBeGreaterThan(2 * sampleRate);
  expectClose(ours, theirs);
});
