// Greedy translation with T5-small, beside Transformers.js on onnxruntime-web.

import { setTimeout as sleep } from 'node:timers/promises';

import { cachePath } from '../../js/scripts/cache.mjs';
import { run } from '../../js/scripts/shell.mjs';
import { installOnce } from '../../js/scripts/toolchain.mjs';
import { REPOSITORIES } from '../models/files.cjs';
import { installTransformers, VERSIONS } from '../support/transformers-js.cjs';
import {
  figure,
  median,
  MODERATE,
  printHeader,
  printRow,
  ratio,
  withContestants,
} from './race.mjs';
import { recordGain } from './report.mjs';
import { TEXTS } from './translation-runtimes.cjs';

const VERSION = VERSIONS.at(-1);
const PEER_FOLDER = `transformers-js-${VERSION}`;

export const TRANSFORMERS_MODULES = cachePath('tools', PEER_FOLDER, 'node_modules');

export const installTransformersPeer = () =>
  installOnce(PEER_FOLDER, (folder) => installTransformers(folder, VERSION));

const ROWS = [false, true].flatMap((quantized) =>
  Object.keys(TEXTS).map((text) => ({
    name: `T5-small ${quantized ? 'int8' : 'f32'}, ${text}`,
    quantized,
    text,
  })),
);

/** In int8 the words may differ, by rounding, but the amount of work may not. */
function compare({ name, quantized }, ours, theirs) {
  if (quantized ? Math.abs(ours.length / theirs.length - 1) < 0.15 : ours === theirs) return;
  throw new Error(`${name}: the translations differ:\n${ours}\n${theirs}`);
}

async function timeRow(contestants, row) {
  const outputs = [];
  for (const { send } of contestants)
    outputs.push(await send('prepareTranslation', REPOSITORIES.T5, row.quantized, row.text));
  compare(row, ...outputs);
  const times = contestants.map(() => []);
  // The first round is a warm-up.
  for (let round = 0; round <= MODERATE.rounds; round++) {
    for (const [index, { send }] of contestants.entries()) {
      await sleep(MODERATE.pause);
      const measured = await send('measure', round === 0 ? 1500 : 500);
      if (round > 0) times[index].push(...measured);
    }
  }
  return times.map(median);
}

export async function benchmarkTranslation(host, { isWanted, threadCounts }) {
  const rows = ROWS.filter(({ name }) => isWanted(name));
  if (rows.length === 0) return;
  await run(process.execPath, ['tests/models/prepare.mjs', '^t5(En|De)coder']);
  await installTransformersPeer();
  for (const threads of threadCounts) {
    await withContestants(
      host,
      ['fourlane', 'transformers'],
      threads,
      async (contestants, { build }) => {
        console.log(
          `\n${host.name}, ${build}, threads: ${threads}. Beside Transformers.js ${VERSION}. Times in ms.`,
        );
        printHeader('Greedy translation', 'Fourlane', 'Peer', 'Speed-up');
        for (const row of rows) {
          const [ours, theirs] = await timeRow(contestants, row);
          recordGain('translation', row.name, host, threads, theirs / ours);
          printRow(row.name, figure(ours), figure(theirs), ratio(theirs / ours));
        }
      },
    );
  }
}
