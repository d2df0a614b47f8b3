// The table of eager calls and their gradients, as jobs that the native runners can replay.

const { CASES, runnerFor } = require('../support/op-table.cjs');
const { LARGE_CASES } = require('./large-cases.cjs');
const { archiveOf, fl, record } = require('./recorder.cjs');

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

function programOf(job, store) {
  const inputs = job.inputs.map(make);
  return record((watch) => {
    if (!job.isGradient) return [...call(job, inputs), ...inputs];
    watched(job, inputs).forEach(watch);
    return loss(job, inputs);
  }, store);
}

/** A safetensors file with a program for each job, under `keyOf(job)`. */
const recordJobs = (jobs, keyOf) => archiveOf(jobs, programOf, keyOf);

module.exports = { JOBS, recordJobs };
