/**
 * Tensors, gradients, files and ONNX models. `fourlane/inline` has the same names.
 * @module fourlane
 */

/// <reference lib="esnext.disposable" preserve="true" />

import { installMethods } from './ops/methods.js';

installMethods();

export { type CachedFile, clearCache, listCache } from './cache/manage.js';
export type { DType, TypedArray } from './dtype.js';
export { type ErrorCode, FourlaneError } from './errors.js';
export { loadBytes } from './io/bytes.js';
export * from './io/image.js';
export * from './io/npy.js';
export type { Progress } from './io/progress.js';
export * from './io/safetensors.js';
export type { Source, SourceOptions } from './io/source.js';
export { memory, type MemoryInfo } from './memory/heap.js';
export { loadModel, type LoadOptions } from './model/load.js';
export type { Model, Port, ProfileOptions, RunOptions } from './model/model.js';
export type { ChromeTrace, Profile, ProfileRow } from './model/profile.js';
export type { Stream, StreamOptions } from './model/stream.js';
export type { ModelInputs, ModelValue } from './model/values.js';
export * from './ops/all.js';
export type { Operand } from './ops/arguments.js';
export * from './ops/creation.js';
export * from './ops/joining.js';
export {
  type BlockFormat,
  quantize,
  quantizedLinear,
  QuantizedMatrix,
} from './ops/quantized-matrix.js';
export {
  defaultGenerator,
  Generator,
  rand,
  randint,
  randn,
  randperm,
  type RandomOptions,
  type RandomSource,
  seed,
} from './ops/random.js';
export type { Build, InitOptions, RuntimeInfo, WasmSource } from './runtime/info.js';
export { info, init, shutdown } from './runtime/init.js';
/** @internal For the package's other entry points. */
export * as internals from './shared/caller-side.js';
export { tensor, type TensorOptions, type TensorSource } from './tensor/create.js';
export type { Axes } from './tensor/dispatch.js';
export type { Element, NestedElements } from './tensor/read.js';
export { dispose, keep, scope } from './tensor/scope.js';
export { Tensor } from './tensor/tensor.js';
export { walk } from './tensor/walk.js';
export { compile, type Compiled, retraceOn } from './transforms/compile.js';
export { customGradient, type ValueWithGradient } from './transforms/custom-gradient.js';
export {
  checkpoint,
  grad,
  type Objective,
  valueAndGrad,
  valueAndGradOf,
} from './transforms/grad.js';
export { mapTensors, tensorsOf } from './transforms/tree.js';
