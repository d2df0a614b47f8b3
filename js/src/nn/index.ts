/**
 * The layers of neural networks, on the package's public API.
 * @module fourlane/nn
 */

export {
  binaryCrossEntropy,
  crossEntropy,
  elu,
  gelu,
  hardSwish,
  leakyRelu,
  logSoftmax,
  mish,
  mseLoss,
  relu,
  relu6,
  selu,
  sigmoid,
  silu,
  softmax,
  softplus,
  tanh,
} from 'fourlane';

export * from './attention.js';
export * from './convolution.js';
export * from './layers.js';
export { buffer, type Layer, Module, Sequential } from './module.js';
export * from './norms.js';
export * from './recurrent.js';
