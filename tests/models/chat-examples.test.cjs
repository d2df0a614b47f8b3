const { runWithHub } = require('../support/examples.cjs');
const { CHAT_MODEL } = require('../support/site-models.cjs');
const { logOf, say, useSite } = require('../support/site.cjs');
const { FILES } = require('./files.cjs');
const { pathOf } = require('./inputs.cjs');

// The second makes sense only to a model that remembers the first.
const QUESTIONS = ['What is the capital of France?', 'Which country is that city in?'];

const site = useSite({ [CHAT_MODEL]: pathOf(FILES.smolLmQ8) });

test('SmolLM2 chats in a terminal', async () => {
  const input = QUESTIONS.join('\n');
  const { status, stdout, stderr } = await runWithHub({}, 'chat', [pathOf(FILES.smolLmQ8)], {
    input,
  });
  expect([status, stdout]).toEqual([0, expect.stringMatching(/Paris[^]*\n.*France/)]);
  expect(stderr).toMatch(/tokens\/s/);
});

test('SmolLM2 chats on the page', async () => {
  const page = await site.open('chat/');
  await say(page, QUESTIONS[0]);
  expect((await logOf(page)).at(-1)).toMatch(/Paris/);
  await say(page, QUESTIONS[1]);
  expect((await logOf(page)).at(-1)).toMatch(/France/);
});
