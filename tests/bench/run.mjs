// Times Fourlane beside its peers: each in its own process, turn about, outputs compared first.
// Usage: npm run bench -- [--suite models,growth,interfaces,eager,operators,text,translation,web]
//                         [--host node,relaxed-node,widening-node,chromium,firefox,native] [--write]
//                         [--threads 1,2] [--only pattern] [--headlines]
//                         [--peers wllama2,wllama3,native]

import { existsSync } from 'node:fs';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';

import { cachePath } from '../../js/scripts/cache.mjs';
import { nodeWithRelaxedSimd } from '../../js/scripts/toolchain.mjs';
import { downloadMiniLm } from '../models/download.mjs';
import { model } from '../support/onnx.cjs';
import { benchmarkEager } from './eager.mjs';
import { chromiumHost, firefoxHost, nodeHost } from './hosts.mjs';
import { benchmarkInterfaces } from './interfaces.mjs';
import { benchmarkGrowth, benchmarkModels } from './models.mjs';
import { benchmarkNative } from './native.mjs';
import { benchmarkOperators } from './operators.mjs';
import { writeReport } from './report.mjs';
import { benchmarkText } from './text.mjs';
import { PEER_MODULES } from './text-files.mjs';
import { benchmarkTranslation, TRANSFORMERS_MODULES } from './translation.mjs';
import { benchmarkWeb } from './web.mjs';
import { GROWING_MODELS, INTERFACE_WORKLOADS, WORKLOADS } from './workloads.cjs';

/** The models that have targets of their own. */
const HEADLINES =
  /^(matmul 1024|MiniLM( q8)?, (16|128) tokens|ResNet-18|MobileNetV2|Whisper-tiny encoder)$/;
const NOT_FLOAT32 = /\b(q4|q8|int8|fp16)\b/;

const { values: options } = parseArgs({
  options: {
    suite: { type: 'string', default: 'models,growth,interfaces,eager,operators,text,translation' },
    host: { type: 'string', default: 'node,relaxed-node,chromium' },
    threads: { type: 'string', default: '1,2' },
    peers: { type: 'string', default: 'wllama2,wllama3,native' },
    only: { type: 'string', default: '' },
    headlines: { type: 'boolean' },
    write: { type: 'boolean' },
  },
});
const threadCounts = options.threads.split(',').map(Number);
const isWanted = (name) => new RegExp(options.only, 'i').test(name);
const isMissing = ({ graph, file, dataFile = file }) =>
  !graph && ![file, dataFile].every((name) => existsSync(cachePath('models', name)));

const folder = await mkdtemp(join(tmpdir(), 'fourlane-bench-'));

/** Gives the workloads that are wanted and whose files exist, or can be written now. */
async function gather(workloads) {
  const wanted = workloads.filter(({ name }) => isWanted(name));
  for (const { name } of wanted.filter(isMissing))
    console.log(`Skipping "${name}": \`npm run models\` gets its file.`);
  for (const { file, graph, inputs } of wanted)
    if (graph) await writeFile(join(folder, file), model(inputs(), graph));
  return wanted.filter((workload) => !isMissing(workload));
}

try {
  await downloadMiniLm();
  const folders = [folder, cachePath('models'), PEER_MODULES, TRANSFORMERS_MODULES];
  const models = WORKLOADS.filter(({ name }) => !options.headlines || HEADLINES.test(name));
  const HOSTS = {
    node: () => nodeHost(process.execPath, folders),
    'relaxed-node': async () => nodeHost(await nodeWithRelaxedSimd(), folders),
    'widening-node': async () => nodeHost(await nodeWithRelaxedSimd(), folders, { widens: true }),
    chromium: () => chromiumHost(folders),
    firefox: () => firefoxHost(folders),
  };
  console.log(`${cpus()[0].model}, ${cpus().length} cores`);
  const done = new Set();
  for (const key of options.host.split(',')) {
    if (key === 'native') {
      const workloads = await gather(models.filter(({ name }) => !NOT_FLOAT32.test(name)));
      await benchmarkNative(await HOSTS['relaxed-node'](), workloads, { threadCounts, folders });
      continue;
    }
    const host = await HOSTS[key]();
    try {
      if (done.has(host.name)) continue;
      if (options.suite.includes('models'))
        await benchmarkModels(host, await gather(models), { threadCounts, folder });
      if (options.suite.includes('growth'))
        await benchmarkGrowth(host, await gather(GROWING_MODELS));
      if (options.suite.includes('interfaces'))
        await benchmarkInterfaces(host, await gather(INTERFACE_WORKLOADS));
      if (options.suite.includes('eager')) await benchmarkEager(host, isWanted);
      if (options.suite.includes('text')) {
        const peers = options.peers.split(',');
        await benchmarkText(host, HOSTS.node(), { isWanted, peers, threadCounts });
      }
      if (options.suite.includes('translation'))
        await benchmarkTranslation(host, { isWanted, threadCounts });
      if (options.suite.includes('web')) await benchmarkWeb(host, folders);
      if (options.suite.includes('operators')) await benchmarkOperators(host, folder, isWanted);
      done.add(host.name);
    } finally {
      await host.close();
    }
  }
} finally {
  await rm(folder, { recursive: true });
  if (options.write) await writeReport();
}
