import { FourlaneError } from '../errors.js';
import { Tensor } from '../tensor/tensor.js';
import { notATensor, op } from './dispatch.js';

/** The matrix product, with NumPy's rules for vectors and batches. Transposed views cost nothing extra. */
export function matmul(a: Tensor, b: Tensor): Tensor {
  return op('matmul').apply([a, b]);
}

/** exp(x), scaled to sum to 1 along `axis`. */
export function softmax(x: Tensor, axis = -1): Tensor {
  return op('softmax').apply([x], [axis]);
}

export interface NormOptions {
  weight?: Tensor;
  bias?: Tensor;
  /** The first of the trailing axes to normalise over. The default is the last axis. */
  axis?: number;
  /** The default is 1e-5. */
  epsilon?: number;
}

function norm(name: string): (x: Tensor, options?: NormOptions) => Tensor {
  return (x, options = {}) => {
    if (options instanceof Tensor) {
      throw new FourlaneError(
        'invalid_argument',
        `${name}: pass the weight and bias as { weight, bias }`,
      );
    }
    const { weight, bias, axis = -1, epsilon = 1e-5 } = options;
    return op(name).apply([x, weight, bias], [axis, epsilon]);
  };
}

/** (x - mean) / sqrt(variance + epsilon) * weight + bias */
export const layerNorm = norm('layerNorm');
/** x / sqrt(mean(x * x) + epsilon) * weight + bias */
export const rmsNorm = norm('rmsNorm');

export interface AttentionOptions {
  /** The default is 1 / sqrt(width). */
  scale?: number;
  /** Limits scores to this size, through tanh. */
  softCap?: number;
  /** bool, broadcast to the scores. A query sees only the keys where it is true. */
  mask?: Tensor;
  /** Added to the scores. */
  bias?: Tensor;
  /** Query i sees no key after i + causalOffset. */
  causal?: boolean;
  causalOffset?: number;
  /** Query i sees no key before i + causalOffset - window + 1. */
  window?: number;
}

/**
 * softmax(query * key^T * scale) * value, on `[batch, heads, positions, width]` or its last axes.
 * Keys and values may have fewer heads than queries. A query that sees no key gives NaN.
 */
export function attention(
  query: Tensor,
  key: Tensor,
  value: Tensor,
  options: AttentionOptions = {},
): Tensor {
  if (!(query instanceof Tensor)) throw notATensor('attention', query);
  const {
    scale = (query.shape.at(-1) ?? 1) ** -0.5,
    softCap = 0,
    causal = false,
    causalOffset = 0,
    window = 0,
  } = options;
  const [maskFill, maskHidesOn, zeroUndefinedRows, grouped] = [-Infinity, false, false, true];
  return op('attention').apply(
    [query, key, value, options.bias, options.mask],
    [
      scale,
      softCap,
      maskFill,
      maskHidesOn,
      causal,
      causalOffset,
      window,
      zeroUndefinedRows,
      grouped,
    ],
  );
}
