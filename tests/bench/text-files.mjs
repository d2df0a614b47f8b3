// The language models and the peers of the text benchmark, put in the cache folder on first use.

import { existsSync } from 'node:fs';
import { mkdir, rename, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';

import { cachePath } from '../../js/scripts/cache.mjs';
import { run } from '../../js/scripts/shell.mjs';
import { installOnce } from '../../js/scripts/toolchain.mjs';
import { FILES } from '../models/files.cjs';
import { llamaCpp } from '../models/llama-cpp.mjs';
import { ggufPieces } from '../support/gguf.cjs';
import { tinyModel } from '../support/tiny-models.cjs';
import { byteLengthOf, WEIGHT_FORMATS } from '../support/weight-formats.cjs';

const PEERS = {
  wllama2: 'npm:@wllama/wllama@2.4.0',
  wllama3: 'npm:@wllama/wllama@3.13.0',
  'node-llama-cpp': '3.21.1',
};
const PEER_FOLDER = 'llama-peers-1';

export const PEER_MODULES = cachePath('tools', PEER_FOLDER, 'node_modules');

export const installPeers = () =>
  installOnce(PEER_FOLDER, async (cwd) => {
    await mkdir(cwd);
    await writeFile(join(cwd, 'package.json'), JSON.stringify({ dependencies: PEERS }));
    await run('npm', ['install', '--ignore-scripts', '--no-audit'], { cwd });
  });

/** Gives the file's name within the models' folder. */
async function ensure(name, write) {
  const file = `benchmark/${name}.gguf`;
  const path = cachePath('models', file);
  if (!existsSync(path)) {
    console.error(`Preparing ${path}`);
    await mkdir(dirname(path), { recursive: true });
    await write(`${path}.part`);
    await rename(`${path}.part`, path);
  }
  return file;
}

/** SmolLM2-135M with every matrix in one format. Blocks of 256 need its twin of width 768. */
export const smolLm = (type) =>
  ensure(type, async (path) => {
    const key = WEIGHT_FORMATS[type].length === 256 ? 'wideLm' : 'smolLm';
    await run(process.execPath, ['tests/models/prepare.mjs', `^${key}$`]);
    await llamaCpp('llama-quantize', '--pure', cachePath('models', FILES[key]), path, type);
  });

/** Random blocks in the shape of TinyLlama, which has 1.1 billion weights. */
export const billion = () =>
  ensure('billion', (path) => {
    const shape = { layers: 22, width: 2048, hidden: 5632, heads: 32, kvHeads: 4 };
    const type = (name) => (name === 'output' ? 'q6_k' : 'q4_k');
    const model = tinyModel('llama', { ...shape, vocabulary: 32000, type });
    // wllama 3 fails on text that is not UTF-8, so the tokens of single bytes must never win.
    model.tensors.at(-1).bytes.fill(0, 0, byteLengthOf(type('output'), [256, shape.width]));
    return writeFile(path, ggufPieces(model));
  });
