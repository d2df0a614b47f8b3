const { NUMERALS } = require('../support/site-models.cjs');
const { errorOf, translate, useSite } = require('../support/site.cjs');

const site = useSite(NUMERALS);
let page;
beforeAll(async () => (page = await site.open('translate/')));

test('it offers the target languages of the model', async () => {
  expect(await translate(page, 'Nine.')).toBe('neuf.');
  await page.selectOption('#prefix', '>>deu<<');
  expect(await page.textContent('#translation[aria-busy=false]')).toBe('neun.');
});

test('it follows the typing, and keeps the paragraphs', async () => {
  expect(await translate(page, 'Two.\n\n')).toBe('zwei.\n\n');
  await page.locator('#text').pressSequentially('Nine one seven.');
  expect(await page.textContent('#translation[aria-busy=false]')).toBe(
    'zwei.\n\nneun eins sieben.',
  );
  expect(await page.getAttribute('#translation', 'lang')).toBe('de');
  expect(await translate(page, '')).toBe('');
});

test('work on older text is abandoned', async () => {
  // The first paragraphs appear at once, and the last would take long.
  const long = Array.from({ length: 20 }, (_, i) => 'Two two two two. '.repeat(1 + i ** 3));
  await page.fill('#text', long.join('\n\n'));
  await page.locator('#translation[aria-busy=true]', { hasText: 'zwei zwei' }).waitFor();
  expect(await translate(page, 'Nine one seven. Two.')).toBe('neun eins sieben. zwei.');
  await page.waitForTimeout(300);
  expect(await page.textContent('#translation')).toBe('neun eins sieben. zwei.');
  expect(await page.textContent('[role=alert]')).toBe('');
});

test('a model that cannot be had is explained, and leaves no stale translation', async () => {
  await page.selectOption('#model', 'hf:Xenova/opus-mt-en-fr');
  expect(await errorOf(page)).toMatch(/opus-mt-en-fr.*404/);
  expect(await page.textContent('#translation')).toBe('');
});
