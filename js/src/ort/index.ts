// ONNX Runtime's JavaScript API, on Fourlane.

import { env } from './env.js';
import { InferenceSession } from './session.js';
import { Tensor } from './tensor.js';

export type { Env } from './env.js';
export type { TensorConstructor, TypedTensor } from './tensor.js';
export { env, InferenceSession, Tensor };
export type OnnxValue = Tensor;

export default { env, InferenceSession, Tensor };
