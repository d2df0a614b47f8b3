// Runs one Transformers.js pipeline in the app that it is copied to, and prints the answer.

import { readFileSync } from 'node:fs';

import { env, pipeline, RawImage } from '@huggingface/transformers';

const { models, task, repository, dtype, input } = JSON.parse(
  readFileSync(process.argv[2], 'utf8'),
);
Object.assign(env, { allowRemoteModels: false, localModelPath: models });

const TASKS = {
  'feature-extraction': async (run) => [
    ...(await run(input, { pooling: 'mean', normalize: true })).data,
  ],
  'image-classification': async (run) => run(await RawImage.read(input), { top_k: 5 }),
  'automatic-speech-recognition': async (run) =>
    (await run(Float32Array.from(input), { language: 'en' })).text,
  'text-generation': async (run) =>
    (await run(input, { max_new_tokens: 20, do_sample: false }))[0].generated_text,
};

const run = await pipeline(task, repository, { dtype });
console.log(JSON.stringify(await TASKS[task](run)));
await run.dispose();
