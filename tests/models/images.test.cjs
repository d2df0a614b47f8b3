const { dataOf, expectAsAccurate, expectClose, onBoth } = require('./agreement.cjs');
const { FILES } = require('./files.cjs');
const { photograph } = require('./inputs.cjs');
const { argmax, perform } = require('./tasks.cjs');

/** ImageNet's tabby, tiger and Egyptian cats. */
const CATS = [281, 282, 285];

const FOR_TIMM = [photograph([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])];
const FOR_VIT = [photograph([0.5, 0.5, 0.5], [0.5, 0.5, 0.5])];

const classify = async (file, inputs) => (await onBoth('run', { file, inputs })).map(dataOf);

test.each([
  ['ResNet-18', FILES.resNet, FOR_TIMM],
  ['MobileNetV2', FILES.mobileNet, FOR_TIMM],
  ['ViT', FILES.vit, FOR_VIT],
])('%s sees a cat', async (_, file, inputs) => {
  const [ours, theirs] = await classify(file, inputs);
  expectClose(ours, theirs);
  expect(CATS).toContain(argmax(ours[0]));
});

test('ResNet-18 in static int8 sees a cat', async () => {
  const exact = dataOf(await perform('ort', 'run', { file: FILES.resNet, inputs: FOR_TIMM }));
  const [ours, theirs] = await classify(FILES.resNetInt8, FOR_TIMM);
  expectAsAccurate(ours, theirs, exact);
  expect(CATS).toContain(argmax(ours[0]));
});
