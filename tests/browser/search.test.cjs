const { join } = require('node:path');

const { launchChromium } = require('../support/browser.cjs');
const { describeWithModel, ROOT } = require('../support/minilm.cjs');
const { startVite } = require('../support/vite.cjs');

describeWithModel('the search page', () => {
  let browser, vite, page;
  beforeAll(async () => {
    vite = await startVite(join(ROOT, 'examples'));
    browser = await launchChromium();
    page = await browser.newPage();
    await page.goto(vite.url);
    await page.click('text=Semantic search');
  });
  afterAll(async () => {
    vite.close();
    await browser.close();
  });

  async function results() {
    await page.locator('button:enabled').waitFor({ timeout: 120_000 });
    return page.locator('li').allTextContents();
  }

  test('searches its sample lines on relaxed SIMD', async () => {
    expect((await results())[0]).toMatch(/^0\.38\dA bowl of lentil soup/);
    expect(await page.locator('#status').textContent()).toMatch(
      /12 lines in [\d.]+ ms\. Build: relaxed/,
    );
  });

  test("searches the visitor's lines, and shows them as text", async () => {
    await page.fill('#lines', 'The tide is coming in.\n\n<b>Dogs</b> bark at night.');
    await page.fill('#query', 'noisy pets');
    await page.click('button');
    expect((await results()).map((text) => text.replace(/^-?[\d.]+/, ''))).toEqual([
      '<b>Dogs</b> bark at night.',
      'The tide is coming in.',
    ]);
  });
});
