/// <reference lib="esnext.disposable" preserve="true" />

import { installMethods } from './ops/methods.js';

installMethods();

export type { DType, TypedArray } from './dtype.js';
export { type ErrorCode, FourlaneError } from './errors.js';
export { memory, type MemoryInfo } from './memory/heap.js';
export { dispose, scope } from './memory/scope.js';
export { loadModel, type LoadOptions, type Progress } from './model/load.js';
export type { Model, Port, RunOptions } from './model/model.js';
export type { ModelSource } from './model/source.js';
export * from './ops/all.js';
export type { Axes } from './ops/dispatch.js';
export type { Build, InitOptions, RuntimeInfo } from './runtime/info.js';
export { info, init, shutdown } from './runtime/init.js';
export { tensor, type TensorOptions, type TensorSource } from './tensor/create.js';
export type { Element, NestedElements } from './tensor/read.js';
export { Tensor } from './tensor/tensor.js';
