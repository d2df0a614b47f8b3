/**
 * ONNX Runtime's JavaScript API, on Fourlane.
 * @module fourlane/ort
 */

import { env } from './env.js';
import { InferenceSession } from './session.js';
import { Tensor } from './tensor.js';

export type { Env } from './env.js';
export type { TensorConstructor, TypedTensor } from './tensor.js';
export { env, InferenceSession, Tensor };
/** Only tensors are given. */
export type OnnxValue = Tensor;

/** The same names, as ONNX Runtime also exports them. */
export default { env, InferenceSession, Tensor };
