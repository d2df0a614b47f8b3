// The demo's pages on real models. Exports of the same weights stand in for the published files.

const { rankingOf, statusOf, translate, useSite } = require('../support/site.cjs');
const { FILES, REPOSITORIES } = require('./files.cjs');
const { pathOf } = require('./inputs.cjs');

const site = useSite({
  'Xenova/vit-base-patch16-224': pathOf(REPOSITORIES.VIT),
  'Xenova/resnet-18/onnx/model.onnx': pathOf(FILES.resNet),
  'Xenova/t5-small': pathOf(REPOSITORIES.T5),
});

test('ViT names both sample pictures', async () => {
  const page = await site.open('classify/');
  await page.selectOption('#model', 'hf:Xenova/vit-base-patch16-224');
  for (const [name, label] of [
    ['A cat', /cat/],
    ['A cup of coffee', /espresso/],
  ]) {
    await page.getByRole('button', { name }).click();
    await page.waitForSelector('.ranking li');
    expect((await rankingOf(page))[0][0]).toMatch(label);
  }
});

test('T5 translates', async () => {
  const page = await site.open('translate/');
  await page.selectOption('#model', 'hf:Xenova/t5-small');
  expect(await translate(page, 'The house is wonderful.')).toBe('Das Haus ist wunderbar.');
});

test('both engines agree on ResNet-18 in the race', async () => {
  const page = await site.open('race/');
  await page.selectOption('#model', 'hf:Xenova/resnet-18/onnx/model.onnx');
  await page.click('text="Start"');
  expect(await statusOf(page, /outputs/)).toMatch(/The outputs agree/);
});
