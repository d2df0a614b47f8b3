const { CASES } = require('../parity/cases.cjs');
const { runElsewhere } = require('../support/elsewhere.cjs');
const { expectSameOutputs, workOf } = require('../support/expectations.cjs');
const fl = require('../support/fourlane.cjs');
const { runFourlane } = require('../support/runners.cjs');

const expected = runElsewhere('ort', CASES);

test.each(CASES.map((item, index) => [item.name, item, expected[index]]))(
  '%s agrees with ONNX Runtime',
  async (_, { bytes, inputs, operations }, outputs) => {
    const model = await fl.loadModel(bytes);
    expectSameOutputs(await runFourlane(fl, model, inputs), outputs, 1e-5);
    if (operations) expect(workOf(model)).toEqual(operations);
    model.dispose();
    expect(fl.memory().liveBytes).toBe(0);
  },
);
