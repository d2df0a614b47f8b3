// Runs a model on plain values, through either runtime.

const { mapValues } = require('./values.cjs');

/** Transforms each tensor, also those of a sequence. An empty optional is null. */
function mapTensors(values, transform) {
  return mapValues(values, (item) =>
    Array.isArray(item) ? item.map(transform) : item && transform(item),
  );
}

const toTensor = (fl, { dtype, shape, data }) => fl.tensor(data, { dtype, shape });
const fromTensor = (x) => ({ dtype: x.dtype, shape: [...x.shape], data: x.data() });

/** An input that is a tensor already is only borrowed. */
async function runFourlane(fl, model, inputs) {
  const made = [];
  const tensors = mapTensors(inputs, (item) =>
    item instanceof fl.Tensor ? item : made[made.push(toTensor(fl, item)) - 1],
  );
  const running = model.run(tensors);
  fl.dispose(made);
  const outputs = await running;
  const values = mapTensors(outputs, fromTensor);
  fl.dispose(outputs);
  return values;
}

async function runOrt(ort, session, inputs) {
  const outputs = await session.run(
    mapValues(inputs, ({ dtype, shape, data }) => new ort.Tensor(dtype, data, shape)),
  );
  return mapValues(outputs, ({ type, dims, data }) => ({ dtype: type, shape: [...dims], data }));
}

module.exports = { fromTensor, runFourlane, runOrt, toTensor };
