import { contestant } from './contestant.cjs';

const MODULES = {
  fourlane: () => import('/web.mjs'),
  optim: () => import('/optim.mjs'),
  text: () => import('/text.mjs'),
  wllama2: () => import('/wllama2/esm/index.js'),
  wllama3: () => import('/wllama3/esm/index.js'),
  transformers: () => MODULES.ort(),
  pipelines: () => import('/@huggingface/transformers/dist/transformers.js'),
  jax: () => {
    // It takes one thread per core.
    Object.defineProperty(navigator, 'hardwareConcurrency', { value: 1 });
    return import('@jax-js/jax');
  },
  ort: () => import('/ort.wasm.min.mjs'),
  'fourlane/ort': () => import('/ort.mjs'),
  tfjs: async () => {
    (await import('@tensorflow/tfjs-backend-wasm')).setWasmPaths('/');
    await import('@tensorflow/tfjs-layers'); // It registers the gradients.
    return import('@tensorflow/tfjs-core');
  },
};

globalThis.commands = contestant({
  load: (name) => MODULES[name](),
  read: async (url) => (await fetch(url)).arrayBuffer(),
  locate: (file) => `/${file}`,
});
