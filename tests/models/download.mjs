// Plain files of published models, which other runtimes and Python can open too.

import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, rename, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';

import { loadBytes } from 'fourlane';

import { cachePath } from '../../js/scripts/cache.mjs';
import { REPOSITORIES } from './files.cjs';

const MINILM_FILES = {
  'tokenizer_config.json': '9261e7d79b44c8195c1cada2b453e55b00aeb81e907a6664974b4d7776172ab3',
  'tokenizer.json': 'da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0',
  'onnx/model.onnx': '759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e',
};

/** Fetches a file into the `models` folder of the user's cache, unless it is there. */
export async function download(repository, { path, sha256 }) {
  const target = cachePath('models', repository, path);
  if (existsSync(target)) return;
  const name = `hf:${repository}/${path}`;
  const bytes = await loadBytes(name, { cache: false });
  if (createHash('sha256').update(bytes).digest('hex') !== sha256)
    throw new Error(`${name} does not have the expected checksum`);
  const draft = `${target}.${process.pid}.part`;
  await mkdir(dirname(target), { recursive: true });
  await writeFile(draft, bytes);
  await rename(draft, target);
}

export async function downloadMiniLm() {
  for (const [path, sha256] of Object.entries(MINILM_FILES))
    await download(REPOSITORIES.MINILM, { path, sha256 });
}
