// Records llama.cpp's perplexities in perplexity.json, after `npm run models`. It takes minutes.

import { writeFile } from 'node:fs/promises';

import { cachePath } from '../../js/scripts/cache.mjs';
import { FILES } from './files.cjs';
import { llamaCpp } from './llama-cpp.mjs';

const [contextLength, chunks] = [512, 2];

async function perplexity(key, ...options) {
  const output = await llamaCpp(
    'llama-perplexity',
    ...['-m', cachePath('models', FILES[key]), '-f', cachePath('models', FILES.prose)],
    ...['-c', contextLength, '-b', contextLength, '--chunks', chunks, '--threads', 1, ...options],
  );
  return Number(/Final estimate: PPL = ([\d.]+)/.exec(output)[1]);
}

const models = [];
for (const key of ['smolLmQ4', 'smolLmQ8', 'wideLmQ4']) {
  // This build multiplies large batches in float32, with BLAS. Only small ones meet llama.cpp's own
  // kernels, which round activations to 8 bits: 256 at a time for K-quants, where we take 32.
  const [exact, rounded] = [await perplexity(key), await perplexity(key, '--ubatch-size', 16)];
  models.push({ key, exact, rounded });
}
await writeFile(
  new URL('perplexity.json', import.meta.url),
  `${JSON.stringify({ contextLength, chunks, models }, null, 2)}\n`,
);
