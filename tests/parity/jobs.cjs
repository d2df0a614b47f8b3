// The table of eager calls and their gradients, as jobs that the native runners can replay.

const { CASES, runnerFor } = require('../support/op-table.cjs');
const { LARGE_CASES } = require('./large-cases.cjs');
const { fl, record } = require('./recorder.cjs');

const { call, loss, make, watched } = runnerFor(fl);

const ALL = [...CASES, ...LARGE_CASES];
const JOBS = [
  ...ALL.map((item) => ({ ...item, isGradient: false })),
  ...ALL.filter((item) => item.gradients).map((item) => ({
    ...item,
    name: `gradient of ${item.name}`,
    isGradient: true,
  })),
].map((job, index) => ({ ...job, index }));

/** A safetensors file with a program for each job, under `keyOf(job)`. */
function recordJobs(jobs, keyOf) {
  const tensors = [];
  const positions = new Map();
  const store = (x) => {
    const [data, { dtype, shape }] = [x.data(), x];
    const key = `${dtype}[${shape}]${Buffer.from(data.buffer).toString('latin1')}`;
    if (!positions.has(key))
      positions.set(key, tensors.push(fl.keep(fl.tensor(data, { dtype, shape }))) - 1);
    return positions.get(key);
  };
  const programOf = (job, inputs) =>
    record((watch) => {
      if (!job.isGradient) return [...call(job, inputs), ...inputs];
      watched(job, inputs).forEach(watch);
      return loss(job, inputs);
    }, store);
  const programs = jobs.map((job) => [
    keyOf(job),
    fl.scope(() => programOf(job, job.inputs.map(make))),
  ]);
  return fl.encodeSafetensors({ ...tensors }, Object.fromEntries(programs));
}

module.exports = { JOBS, recordJobs };
