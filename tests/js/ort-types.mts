// Compiled by `npm run lint`: fourlane/ort against onnxruntime-common's own declarations.

import * as ours from 'fourlane/ort';
import type * as theirs from 'onnxruntime-common';

/** Compiles only if the first type can stand in for the second. */
type Fits<Given extends Wanted, Wanted> = Given;

/** What needs a GPU or a canvas, and is left out. */
type LeftOut = 'texture' | 'gpuBuffer' | 'mlTensor' | 'toDataURL' | 'toImageData';
type Fields<T extends theirs.Tensor.Type> = Omit<theirs.TypedTensor<T>, LeftOut | 'reshape'>;

export type Checks = [
  Fits<keyof theirs.InferenceSession, keyof ours.InferenceSession>,
  Fits<Omit<ours.InferenceSession, 'run'>, Omit<theirs.InferenceSession, 'run'>>,
  Fits<theirs.InferenceSession.SessionOptions, ours.InferenceSession.SessionOptions>,
  Fits<keyof theirs.InferenceSession.SessionOptions, keyof ours.InferenceSession.SessionOptions>,
  Fits<theirs.InferenceSession.RunOptions, ours.InferenceSession.RunOptions>,
  Fits<keyof theirs.InferenceSession.RunOptions, keyof ours.InferenceSession.RunOptions>,
  Fits<theirs.InferenceSession.FeedsType, ours.InferenceSession.FeedsType>,
  Fits<theirs.InferenceSession.FetchesType, ours.InferenceSession.FetchesType>,
  Fits<Exclude<keyof theirs.Tensor, LeftOut>, keyof ours.Tensor>,
  Fits<ours.Tensor, Fields<theirs.Tensor.Type>>,
  Fits<ours.Tensor.DataTypeMap, theirs.Tensor.DataTypeMap>,
  Fits<theirs.Env['wasm'], ours.Env['wasm']>,
  Fits<keyof theirs.Env['wasm'], keyof ours.Env['wasm']>,
  Fits<ours.Env, Pick<theirs.Env, 'logLevel' | 'debug' | 'trace' | 'versions' | 'wasm'>>,
];

/** Every form of `create`. */
export const factory: { create: Overloads<theirs.InferenceSessionFactory['create']> } =
  ours.InferenceSession;
type Overloads<F> = F extends {
  (...args: infer A): unknown;
  (...args: infer B): unknown;
  (...args: infer C): unknown;
  (...args: infer D): unknown;
}
  ? ((...args: A) => unknown) &
      ((...args: B) => unknown) &
      ((...args: C) => unknown) &
      ((...args: D) => unknown)
  : never;

export const tensors: [Fields<'float32'>, Fields<'int64'>, Fields<'uint8'>, Fields<'bool'>] = [
  new ours.Tensor(new Float32Array(2), [1, 2]),
  new ours.Tensor('int64', [1, 2n]),
  new ours.Tensor(new Uint8Array(2)),
  new ours.Tensor([true]),
];
