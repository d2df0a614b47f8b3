// Fetches the model's files into the user's cache folder, once.

import { createHash } from 'node:crypto';
import { createWriteStream, existsSync } from 'node:fs';
import { mkdir, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';

import { cachePath } from '../../js/scripts/cache.mjs';

const REPOSITORY = 'Xenova/all-MiniLM-L6-v2';
const FILES = [
  {
    path: 'tokenizer_config.json',
    sha256: '9261e7d79b44c8195c1cada2b453e55b00aeb81e907a6664974b4d7776172ab3',
  },
  {
    path: 'tokenizer.json',
    sha256: 'da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0',
  },
  {
    path: 'onnx/model.onnx',
    sha256: '759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e',
  },
];

export const MODEL_FOLDER = cachePath('models', REPOSITORY);

/**
 * Redraws one line on a terminal. In a log, it prints a line for each fifth.
 * @param {string} name
 * @param {number} total 0 if unknown.
 */
function progressBar(name, total) {
  const WIDTH = 30;
  const step = process.stderr.isTTY ? 1 : WIDTH / 5;
  let shown = -step;
  return (/** @type {number} */ loaded) => {
    const filled = total > 0 ? Math.min(Math.floor((WIDTH * loaded) / total), WIDTH) : 0;
    if (filled < shown + step && !(filled === WIDTH && shown < WIDTH)) return;
    shown = filled;
    const line = `${name} [${'#'.repeat(filled).padEnd(WIDTH, '-')}] ${(loaded / 1e6).toFixed(1)} MB`;
    process.stderr.write(process.stderr.isTTY && filled < WIDTH ? `${line}\r` : `${line}\n`);
  };
}

/**
 * Fetches one file of a Hugging Face repository into the cache folder.
 * @param {string} repository
 * @param {(typeof FILES)[number]} file
 */
export async function download(repository, { path, sha256 }) {
  const url = `${process.env.HF_ENDPOINT || 'https://huggingface.co'}/${repository}/resolve/main/${path}`;
  const target = cachePath('models', repository, path);
  const draft = `${target}.${String(process.pid)}.part`;
  await mkdir(join(target, '..'), { recursive: true });
  try {
    const response = await fetch(url);
    if (!response.ok || response.body === null) throw new Error(`HTTP ${String(response.status)}`);
    const show = progressBar(path, Number(response.headers.get('content-length')));
    const digest = createHash('sha256');
    let loaded = 0;
    /** @param {AsyncIterable<Uint8Array>} chunks */
    async function* watch(chunks) {
      for await (const chunk of chunks) {
        digest.update(chunk);
        show((loaded += chunk.length));
        yield chunk;
      }
    }
    await pipeline(watch(response.body), createWriteStream(draft));
    if (digest.digest('hex') !== sha256) throw new Error('its checksum is not the expected one');
    await rename(draft, target);
  } catch (cause) {
    await rm(draft, { force: true });
    throw new Error(
      `cannot download ${url}: ${cause instanceof Error ? cause.message : String(cause)}`,
      { cause },
    );
  }
}

/** Gives the folder that holds the model's files. */
export async function downloadModel() {
  const missing = FILES.filter(({ path }) => !existsSync(join(MODEL_FOLDER, path)));
  if (missing.length > 0) console.error(`Downloading ${REPOSITORY} to ${MODEL_FOLDER}`);
  for (const file of missing) await download(REPOSITORY, file);
  return MODEL_FOLDER;
}
