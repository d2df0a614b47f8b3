const { COLOURS } = require('../support/site-models.cjs');
const { errorOf, rankingOf, statusOf, useSite } = require('../support/site.cjs');

const MODEL = 'Xenova/resnet-50/onnx/model.onnx';
const files = { ...COLOURS };
const site = useSite(files);
afterEach(() => Object.assign(files, COLOURS));

/** A wide picture, which is black around what the model should see. */
const picture = (colour) =>
  `<svg xmlns="http://www.w3.org/2000/svg" width="400" height="200"><rect width="400" height="200"/><rect x="140" y="40" width="120" height="120" fill="${colour}"/></svg>`;

const pick = (page, text, mimeType = 'image/svg+xml') =>
  page.setInputFiles('#picture', { name: 'picture', mimeType, buffer: Buffer.from(text) });

const send = (type) => (page, text) =>
  page.evaluate(
    ([type, text]) => {
      const data = new DataTransfer();
      data.items.add(new File([text], 'picture', { type: 'image/svg+xml' }));
      const Kind = type === 'drop' ? DragEvent : ClipboardEvent;
      document.dispatchEvent(new Kind(type, { dataTransfer: data, clipboardData: data }));
    },
    [type, text],
  );

async function classesOf(page) {
  await page.waitForSelector('.ranking li, [role=alert]:not(:empty)');
  await statusOf(page, /^Classified/);
  return rankingOf(page);
}

describe('a picture', () => {
  let page;
  beforeAll(async () => (page = await site.open('classify/')));

  test.each([
    ['picked', pick, '#f00', 'red', [1, -1, -0.75]],
    ['dropped', send('drop'), '#0f0', '<b>green</b>', [3, -1, -0.75]],
    ['pasted', send('paste'), '#00f', 'blue', [0.25, -1, -1]],
  ])('that is %s is cropped, normalised and named', async (_, give, colour, label, logits) => {
    await give(page, picture(colour));
    const odds = logits.map(Math.exp);
    const percent = (100 * odds[0]) / odds.reduce((a, b) => a + b);
    expect((await classesOf(page))[0]).toEqual([label, expect.closeTo(percent, 0.9)]);
  });

  test('that is no picture is refused, and a sample still works', async () => {
    await pick(page, 'Not a picture', 'image/png');
    expect(await errorOf(page)).toMatch(/cannot read that file as a picture/);
    await page.getByRole('button', { name: 'A cat' }).click();
    await page.waitForSelector('.ranking li');
    expect(site.downloads().filter((name) => name === MODEL)).toHaveLength(1);
  });
});

test('a download shows its progress, can be cancelled, and is tried again', async () => {
  files[MODEL] = (response) =>
    response.writeHead(200, { 'Content-Length': 8e6 }).write(COLOURS[MODEL]);
  const page = await site.open('classify/');
  await pick(page, picture('red'));
  await page.getByText('0 of 8 MB').waitFor();
  await page.click('text=Cancel');
  await statusOf(page, /^Cancelled/);
  expect(await page.isVisible('progress')).toBe(false);

  files[MODEL] = COLOURS[MODEL];
  await pick(page, picture('red'));
  expect((await classesOf(page))[0][0]).toBe('red');
});

test('a link can name a model on the hub, and a missing one is explained', async () => {
  const page = await site.open('classify/?model=hf:nobody/nothing');
  await pick(page, picture('red'));
  expect(await errorOf(page)).toMatch(/nobody\/nothing.*404/);
  await page.selectOption('#model', { index: 0 });
  expect((await classesOf(page))[0][0]).toBe('red');
});

test.each(['/classify/cat.jpg', 'hf:a/b/../../c'])('a link cannot name %s', async (name) => {
  const page = await site.open(`classify/?model=${encodeURIComponent(name)}`);
  expect(await errorOf(page)).toMatch(/ignored/);
  expect(await page.inputValue('#model')).toBe('hf:Xenova/resnet-50');
});
