const { expectClose, onBoth } = require('./agreement.cjs');
const { FILES } = require('./files.cjs');
const { speech } = require('./inputs.cjs');
const { FRAME } = require('./tasks.cjs');

const FRAMES_A_SECOND = Math.floor(16000 / FRAME);

test('Silero VAD finds speech between silences, frame by frame', async () => {
  const [ours, theirs] = await onBoth('detectVoice', { file: FILES.silero, samples: speech() });
  expectClose([ours], [theirs]);
  const spoken = ours.slice(FRAMES_A_SECOND, -FRAMES_A_SECOND);
  expect(spoken.filter((p) => p > 0.5).length).toBeGreaterThan(0.8 * spoken.length);
  expect(Math.max(...ours.slice(0, FRAMES_A_SECOND - 1), ours.at(-1))).toBeLessThan(0.1);
});
