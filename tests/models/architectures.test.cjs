const { dataOf, expectAsAccurate, expectClose, onBoth } = require('./agreement.cjs');
const { ARCHITECTURES } = require('./architectures.cjs');
const { FILES } = require('./files.cjs');
const { perform } = require('./tasks.cjs');

test.each(ARCHITECTURES)('$name agrees with ONNX Runtime', async ({ key, inputs, exact }) => {
  const job = (source) => ({ file: FILES[source], inputs: [inputs()] });
  const [ours, theirs] = (await onBoth('run', job(key))).map(dataOf);
  if (exact) expectAsAccurate(ours, theirs, dataOf(await perform('ort', 'run', job(exact))));
  else expectClose(ours, theirs);
});
