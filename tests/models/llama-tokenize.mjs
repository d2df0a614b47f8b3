import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import { llamaCpp } from './llama-cpp.mjs';

/** The ids that llama.cpp gives for each text, with the GGUF file at `model`. */
export async function llamaTokenize(model, texts, ...flags) {
  const folder = await mkdtemp(join(tmpdir(), 'fourlane-'));
  const file = join(folder, 'text');
  const options = ['--ids', '--no-escape', '--log-disable', ...flags];
  try {
    const results = [];
    for (const text of texts) {
      await writeFile(file, text);
      const output = await llamaCpp('llama-tokenize', '-m', model, '-f', file, ...options);
      results.push(JSON.parse(/^\[[\d, ]*\]$/m.exec(output)[0]));
    }
    return results;
  } finally {
    await rm(folder, { recursive: true });
  }
}
