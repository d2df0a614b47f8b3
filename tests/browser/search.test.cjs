const { describeWithModel, MODEL_FOLDER } = require('../support/minilm.cjs');
const { errorOf, rankingOf, statusOf, useSite } = require('../support/site.cjs');

describeWithModel('the search page', () => {
  const site = useSite({ 'Xenova/all-MiniLM-L6-v2': MODEL_FOLDER });
  let page;
  beforeAll(async () => (page = await site.open('search/')));

  test('searches its sample lines on relaxed SIMD', async () => {
    await page.click('form button');
    expect(await statusOf(page, /^Searched/)).toMatch(/12 lines in [\d.]+ ms\. Build: relaxed/);
    expect((await rankingOf(page))[0]).toEqual([
      expect.stringMatching(/^A bowl of lentil soup/),
      expect.closeTo(0.385, 2),
    ]);
  });

  test("searches the visitor's lines, and shows them as text", async () => {
    await page.fill('#lines', 'The tide is coming in.\n\n<b>Dogs</b> bark at night.');
    await page.fill('#query', 'noisy pets');
    await page.press('#query', 'Enter');
    await statusOf(page, /^Searched 2 lines/);
    expect((await rankingOf(page)).map(([line]) => line)).toEqual([
      '<b>Dogs</b> bark at night.',
      'The tide is coming in.',
    ]);
  });

  test('says when there are only blank lines', async () => {
    await page.fill('#lines', ' \n ');
    await page.click('form button');
    expect(await errorOf(page)).toMatch(/no lines/);
  });
});
