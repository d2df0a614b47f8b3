const { existsSync, readFileSync } = require('node:fs');
const { join } = require('node:path');
const { pathToFileURL } = require('node:url');

const { contestant } = require('./contestant.cjs');

const folders = process.argv.slice(2);
const locate = (file) =>
  folders.map((folder) => join(folder, file)).find((path) => existsSync(path));

const MODULES = {
  fourlane: () => require('fourlane'),
  optim: () => require('fourlane/optim'),
  text: () => require('fourlane/text'),
  native: () => import(pathToFileURL(locate('node-llama-cpp/dist/index.js'))),
  transformers: () => MODULES.ort(),
  pipelines: () => require(locate('@huggingface/transformers/dist/transformers.node.cjs')),
  jax: () => require('@jax-js/jax'),
  ort: () => require('onnxruntime-web'),
  ortNode: () => require(locate('onnxruntime-node')),
  'fourlane/ort': () => require('fourlane/ort'),
  tfjs: () => {
    require('@tensorflow/tfjs-backend-wasm');
    require('@tensorflow/tfjs-layers'); // It registers the gradients.
    return require('@tensorflow/tfjs-core');
  },
};

const commands = contestant({
  load: (name) => MODULES[name](),
  read: readFileSync,
  locate,
});
process.on('message', async ([command, ...args]) =>
  process.send({ result: await commands[command](...args) }),
);
