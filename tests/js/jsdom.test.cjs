/** @jest-environment jsdom */

const fl = require('../support/fourlane.cjs');
const { runFourlane } = require('../support/runners.cjs');
const { expectSameOutputs } = require('../support/expectations.cjs');
const { TRANSFORMERS } = require('../support/transformers.cjs');

test('models run under jsdom', async () => {
  const [{ path, inputs, outputs }] = TRANSFORMERS;
  expectSameOutputs(await runFourlane(fl, await fl.loadModel(path), inputs), outputs, 1e-5);
});
