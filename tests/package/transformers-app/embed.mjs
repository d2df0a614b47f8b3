import { env, pipeline } from '@huggingface/transformers';

/** Embeds a text with the MiniLM that lies under `models`. */
export async function embed(models, text) {
  Object.assign(env, { allowLocalModels: true, allowRemoteModels: false, localModelPath: models });
  const extractor = await pipeline('feature-extraction', 'Xenova/all-MiniLM-L6-v2', {
    dtype: 'fp32',
  });
  const { data } = await extractor(text, { pooling: 'mean', normalize: true });
  await extractor.dispose();
  return JSON.stringify([...data]);
}
