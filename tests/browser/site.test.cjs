// The frame that the pages share, and the site as `vite build` leaves it.

const { execFileSync } = require('node:child_process');
const { join } = require('node:path');

const { ISOLATION, serve } = require('../support/browser.cjs');
const { EXAMPLES } = require('../support/examples.cjs');
const { scratchFolder } = require('../support/folders.cjs');
const { CHAT_MODEL, COLOURS, LAYER, NUMERALS, parrot } = require('../support/site-models.cjs');
const { say, statusOf, useSite } = require('../support/site.cjs');
const { VITE } = require('../support/vite.cjs');

const folder = scratchFolder();

const files = {
  ...COLOURS,
  ...NUMERALS,
  [CHAT_MODEL]: parrot('Hi'),
  'Xenova/all-MiniLM-L6-v2/onnx/model.onnx': LAYER,
};

// It is served from a folder, as a project's pages often are.
const site = useSite(files, () => {
  const args = [VITE, 'build', '--logLevel', 'error', '--outDir', join(folder, 'demo')];
  execFileSync(process.execPath, args, { cwd: EXAMPLES });
  return serve([folder], { headers: ISOLATION });
});

test('each page is in the navigation, fits a phone, and downloads no model unasked', async () => {
  const page = await site.open('demo/', { viewport: { width: 320, height: 640 } });
  const names = await page.locator('nav a').allTextContents();
  expect(await page.locator('main a').count()).toBe(names.length);
  for (const name of names) {
    await page.locator('nav a', { hasText: name }).click();
    await page.locator('[aria-current=page]', { hasText: name }).waitFor();
    await page.waitForSelector('#status [role=status]', { state: 'attached' });
    expect(await page.title()).toBe(`${await page.textContent('h1')} · Fourlane`);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(320);
    const unnamed = await page.$$eval('input, select, textarea', (controls) =>
      controls.filter((c) => c.labels.length === 0 && !c.ariaLabel).map(({ id }) => id),
    );
    expect(unnamed).toEqual([]);
  }
  expect(site.downloads()).toEqual([]);
});

test.each([
  ['classify', (page) => page.click('.samples button'), /^Classified/],
  ['chat', (page) => say(page, 'Hello'), /^3 tokens/],
  ['translate', (page) => page.fill('#text', 'Two.'), /^Translated/],
  ['digits', () => undefined, /^Training/],
  ['race', (page) => page.click('text="Start"'), /^Warming/],
])('%s works', async (name, act, status) => {
  const page = await site.open(`demo/${name}/`);
  await act(page);
  expect(await statusOf(page, status)).toMatch(status);
});
