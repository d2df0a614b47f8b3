import { contestant } from './contestant.cjs';

const MODULES = {
  fourlane: () => import('/web.mjs'),
  ort: () => import('/ort.wasm.min.mjs'),
  tfjs: async () => {
    (await import('@tensorflow/tfjs-backend-wasm')).setWasmPaths('/');
    return import('@tensorflow/tfjs-core');
  },
};

globalThis.commands = contestant({ load: (name) => MODULES[name](), locate: (file) => `/${file}` });
