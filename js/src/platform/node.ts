// `promises` is loaded at its first use, which can be while a worker starts.
import { promises as fs, readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { dirname, isAbsolute, join, relative, sep } from 'node:path';
import { setImmediate, setTimeout } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { Worker, workerData } from 'node:worker_threads';

import type { Endpoint } from 'comlink';
import nodeEndpoint from 'comlink/dist/umd/node-adapter.js';

import { writeAtomically } from './atomic-write.js';
import { fetchWasm } from './fetch-wasm.js';
import { nodeStore } from './node-store.js';
import { packageFile, requireFile } from './package-files.js';
import type { ByteStream, Platform } from './platform.js';

const FILE_CHUNK_BYTES = 1 << 18;

const WORKER_OPTIONS = {
  // Flags such as --input-type or --require are for the user's program, not for our threads.
  execArgv: [],
  // Otherwise Node pipes it to the program's, after which a closed pipe makes `console.log` throw.
  stdout: true,
};

/** V8's flags hold for the whole process, but a worker is not shown them. */
const WIDENS = 'fourlane: V8 widens vectors';
const widens =
  workerData === WIDENS ||
  process.execArgv.some((flag) => /^--experimental[-_]wasm[-_]revectorize$/.test(flag));

/** Node 20 lacks it. */
const { transfer } = ArrayBuffer.prototype as { transfer?: (length: number) => ArrayBuffer };

function isFile(location: string): boolean {
  return !/^(https?|data|blob|hf):/i.test(location);
}

function pathOf(location: string): string {
  return location.startsWith('file:') ? fileURLToPath(location) : location;
}

async function findBeside(location: string, relativePath: string): Promise<string> {
  const folder = await fs.realpath(dirname(pathOf(location)));
  const path = await fs.realpath(join(folder, relativePath));
  const within = relative(folder, path);
  if (within.split(sep)[0] === '..' || isAbsolute(within))
    throw new Error(
      "it is a link out of the model's folder; to allow that, give its path yourself",
    );
  if (!(await fs.stat(path)).isFile()) throw new Error('it is not a regular file');
  return path;
}

async function streamFile(location: string): Promise<ByteStream> {
  const path = pathOf(location);
  const stats = await fs.stat(path);
  async function* chunks(): AsyncIterable<Uint8Array> {
    // One buffer serves every chunk, since new ones would pile up as garbage.
    const buffer = new Uint8Array(FILE_CHUNK_BYTES);
    const file = await fs.open(path);
    try {
      for (;;) {
        const { bytesRead } = await file.read(buffer);
        if (bytesRead === 0) return;
        yield buffer.subarray(0, bytesRead);
      }
    } finally {
      await file.close();
    }
  }
  return { chunks: chunks(), size: stats.isFile() ? stats.size : undefined };
}

export const toEndpoint = nodeEndpoint as (port: unknown) => Endpoint;

export const nodePlatform: Platform = {
  cores: availableParallelism,
  hostClass() {
    if ('bun' in process.versions) return 'javaScriptCore';
    if (parseInt(process.versions.node) < 24) return 'olderV8';
    return widens ? 'wideningV8' : 'v8';
  },
  obstacleToThreads: () => undefined,
  startsThreadsWhileBusy: true,
  freeChunk: transfer && ((buffer) => transfer.call(buffer, 0)),
  files: (name) => ({
    glue: packageFile(`wasm/${name}.cjs`),
    wasm: packageFile(`wasm/${name}.wasm`),
  }),
  loadGlue: requireFile,
  compile: async (location) =>
    isFile(location) ? WebAssembly.compile(readFileSync(pathOf(location))) : fetchWasm(location),

  startThread(glue, onError) {
    // The glue knows that it is in one of its threads by this name.
    const worker = new Worker(glue, { ...WORKER_OPTIONS, workerData: 'em-pthread' });
    worker.on('error', onError);
    // The glue's own handler would rethrow the error and end the process.
    return Object.defineProperty(worker, 'onerror', { get: () => onError, set: () => undefined });
  },

  isPageThread: () => false,

  startModelWorker(onError) {
    const worker = new Worker(packageFile('node-worker.cjs'), {
      ...WORKER_OPTIONS,
      workerData: widens && WIDENS,
    });
    worker.on('error', onError).on('exit', (code) => {
      onError(new Error(`it exited with code ${code}`));
    });
    return {
      endpoint: toEndpoint(worker),
      setBusy: (busy) => {
        worker[busy ? 'ref' : 'unref']();
      },
      terminate: () => worker.terminate(),
    };
  },

  writeFile: writeAtomically,
  yieldTask: () => setImmediate(),
  sleep: (milliseconds) => setTimeout(milliseconds),
  store: nodeStore,
  environment: (name) => process.env[name],
  isFile,
  openFile: (location) => (isFile(location) ? streamFile(location) : undefined),
  findFileBeside: (location, relativePath) =>
    isFile(location) ? findBeside(location, relativePath) : undefined,
};
