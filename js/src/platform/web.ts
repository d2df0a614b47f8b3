import type { Glue } from '../runtime/native.js';
import { fetchWasm } from './fetch-wasm.js';
import type { BuildFiles, BuildName, Platform } from './platform.js';
import { webStore } from './web-store.js';

/** Where the package's files are, which only its entry point can know. */
export interface WebAssets {
  worker: string;
  builds: Record<BuildName, BuildFiles>;
}

function startWorker(url: string, name: string, onError: (cause: unknown) => void): Worker {
  // A worker's script must have the page's origin, but it may import one from elsewhere.
  const script =
    new URL(url).origin === location.origin
      ? url
      : URL.createObjectURL(
          new Blob([`import ${JSON.stringify(url)};`], { type: 'text/javascript' }),
        );
  const worker = new Worker(script, { type: 'module', name });
  worker.addEventListener('error', (event) => {
    event.preventDefault();
    event.stopImmediatePropagation();
    onError(new Error(event.message || `cannot start a worker from ${url}`));
  });
  return worker;
}

let channel: MessageChannel | undefined;
const waiting: (() => void)[] = [];

function yieldTask(): Promise<void> {
  if (channel === undefined) {
    channel = new MessageChannel();
    channel.port1.onmessage = () => waiting.shift()?.();
  }
  channel.port2.postMessage(undefined);
  return new Promise((resolve) => waiting.push(resolve));
}

export function webPlatform(assets: () => WebAssets): Platform {
  return {
    cores: () => navigator.hardwareConcurrency || 1,

    hostClass() {
      // A worklet has no navigator. The tiles of an older V8 are slow nowhere.
      const agent = typeof navigator === 'undefined' ? '' : navigator.userAgent;
      const chrome = /Chrome\/(\d+)/.exec(agent);
      if (chrome) return Number(chrome[1]) >= 136 ? 'v8' : 'olderV8';
      return agent.includes('Firefox/')
        ? 'spiderMonkey'
        : agent.includes('AppleWebKit/')
          ? 'javaScriptCore'
          : 'olderV8';
    },

    obstacleToThreads() {
      if (!globalThis.crossOriginIsolated) return 'the page is not cross-origin isolated';
      if (typeof SharedArrayBuffer === 'undefined') return 'this host has no SharedArrayBuffer';
      return typeof Worker === 'undefined' ? 'this context cannot start workers' : undefined;
    },

    startsThreadsWhileBusy: false,

    files: (name) => assets().builds[name],

    async loadGlue(url) {
      const module = (await import(url)) as {
        default: Glue;
      };
      return module.default;
    },

    compile: fetchWasm,

    // The glue knows that it is in one of its threads by this name.
    startThread: (glue, onError) => startWorker(glue, 'em-pthread', onError),

    isPageThread: () => typeof document !== 'undefined',

    startModelWorker(onError) {
      const worker = startWorker(assets().worker, 'fourlane', onError);
      worker.postMessage(assets());
      return {
        endpoint: worker,
        setBusy: () => undefined,
        terminate: () => {
          worker.terminate();
        },
      };
    },

    yieldTask,
    sleep: (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds)),
    store: webStore,
    openFile: () => undefined,
    findFileBeside: () => undefined,
    writeFile: () => Promise.reject(new Error('only Node has paths; encode the bytes instead')),
  };
}
