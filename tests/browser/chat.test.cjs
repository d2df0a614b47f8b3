const { CHAT_MODEL, parrot } = require('../support/site-models.cjs');
const { errorOf, logOf, openModel, say, statusOf, useSite } = require('../support/site.cjs');

const site = useSite({ [CHAT_MODEL]: parrot('<b>é') });
let page;
beforeAll(async () => (page = await site.open('chat/')));

test('it replies, shows both sides as text, and gives its speed', async () => {
  await say(page, '<i>Hello</i>');
  expect(await logOf(page)).toEqual(['<i>Hello</i>', '<b>é']);
  expect(await statusOf(page, /tokens/)).toMatch(/^6 tokens/);
  await page.click('text=New chat');
  expect(await logOf(page)).toEqual([]);
});

test('a reply streams, and can be stopped', async () => {
  // It is large enough to take a while.
  await openModel(
    page,
    parrot('abc', { repeats: true, contextLength: 4096, width: 256, hidden: 4096 }),
  );
  await say(page, 'Go on');
  await page.getByText('abcabc').waitFor();
  await page.press('#message', 'Escape');
  const [, reply, ...notices] = await logOf(page);
  expect(notices).toEqual([]);
  expect(await statusOf(page, /tokens/)).toMatch(
    new RegExp(`^Stopped\\. ${reply.length} tokens, at [\\d.]+ tokens/s`),
  );
});

test('a full context cuts a reply short, and the chat goes on', async () => {
  await openModel(page, parrot('abc', { repeats: true, contextLength: 64 }));
  await say(page, 'One');
  const first = ['One', expect.stringMatching(/^abcabc/), expect.stringMatching(/cut short/)];
  expect(await logOf(page)).toEqual(first);
  await say(page, 'Two');
  const second = ['Two', expect.stringMatching(/forgot the oldest/), ...first.slice(1)];
  expect(await logOf(page)).toEqual([...first, ...second]);
});

test.each([
  ['a message that cannot fit', parrot('a', { contextLength: 64 }), /too long.* holds 64/],
  ['a file that is no model', '<!doctype html><title>Sign in</title>', /HTML/],
])('%s is explained, and the message is kept', async (_, model, explanation) => {
  await openModel(page, model);
  await say(page, 'x'.repeat(100));
  expect(await errorOf(page)).toMatch(explanation);
  expect(await logOf(page)).toEqual([]);
  expect(await page.inputValue('#message')).toBe('x'.repeat(100));
});
