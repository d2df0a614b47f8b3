const { runWithHub } = require('../support/examples.cjs');
const { CHAT_MODEL, parrot } = require('../support/site-models.cjs');

const chat = (model, input, args = []) =>
  runWithHub({ [CHAT_MODEL]: model }, 'chat', args, { input });

test('it answers each line, and keeps control codes from the terminal', async () => {
  const { status, stdout, stderr } = await chat(parrot('Hé\x1b!'), 'One\r\n\r\nTwo');
  expect([status, stdout]).toEqual([0, 'Hé !\nHé !\n']);
  expect(stderr).toMatch(/^(\[6 tokens.*\]\n){2}$/);
});

test('it remembers turns until the context fills, and refuses a message that cannot fit', async () => {
  // The prompt grows by 25 tokens a turn, from 20.
  const input = `${'Go\n'.repeat(5)}${'x'.repeat(200)}\nGo\n`;
  const { status, stdout, stderr } = await chat(parrot('Hi', { contextLength: 128 }), input);
  expect([status, stdout]).toEqual([1, 'Hi\n'.repeat(6)]);
  const events = stderr
    .trim()
    .split('\n')
    .map((line) => /forgot|too long/.exec(line)?.[0] ?? '');
  expect(events).toEqual(['', '', '', '', 'forgot', 'too long', '']);
});

test('a byte order mark and CRLF are no part of a message', async () => {
  // The refusal tells how many tokens the message has: one for each byte, and 18 around them.
  const { stderr } = await chat(
    parrot('Hi', { contextLength: 128 }),
    `\ufeff${'猫'.repeat(50)}\r\n`,
  );
  expect(stderr).toMatch(/it takes 168 tokens/);
});

test('it explains a missing model', async () => {
  const { status, stderr } = await chat(undefined, '', ['absent.gguf']);
  expect([status, stderr]).toEqual([1, expect.stringMatching(/^cannot load absent\.gguf.*\n$/)]);
});
