import { invalid } from '../errors.js';
import { op } from '../tensor/dispatch.js';
import { through } from '../tensor/temporaries.js';
import type { Tensor } from '../tensor/tensor.js';
import { optionsOf, shapeOf } from './arguments.js';
import { select, slice, transpose } from './shaping.js';

/** The matrix product, with NumPy's rules for vectors and batches. Transposed views cost nothing extra. */
export function matmul(a: Tensor, b: Tensor): Tensor;
export function matmul(a: Tensor, b: Tensor, ...flags: unknown[]): Tensor {
  if (flags.includes(true))
    throw invalid('matmul', 'it has no flags; transpose an operand with swapAxes(-1, -2)');
  return op('matmul').apply([a, b]);
}

/** x * weight^T + bias, with a weight of `[outputs, inputs]`. */
export function linear(x: Tensor, weight: Tensor, bias?: Tensor): Tensor {
  return through(transpose(weight), (transposed) => op('linear').apply([x, transposed, bias]));
}

/** log(softmax(x)), without underflow. */
export function logSoftmax(x: Tensor, axis = -1): Tensor {
  return op('logSoftmax').apply([x], [axis]);
}

/** exp(x), scaled to sum to 1 along `axis`. */
export function softmax(x: Tensor, axis = -1): Tensor {
  return op('softmax').apply([x], [axis]);
}

/** Options of `layerNorm` and `rmsNorm`. */
export interface NormOptions {
  weight?: Tensor;
  bias?: Tensor;
  /** The first of the trailing axes to normalise over. The default is the last axis. */
  axis?: number;
  /** The default is 1e-5. */
  epsilon?: number;
}

function norm(name: string): (x: Tensor, options?: NormOptions) => Tensor {
  return (x, options) => {
    const { weight, bias, axis = -1, epsilon = 1e-5 } = optionsOf(name, options);
    return op(name).apply([x, weight, bias], [axis, epsilon]);
  };
}

/** (x - mean) / sqrt(variance + epsilon) * weight + bias */
export const layerNorm = norm('layerNorm');
/** x / sqrt(mean(x * x) + epsilon) * weight + bias */
export const rmsNorm = norm('rmsNorm');

/** Normalises groups of the channels of `[batch, channels, ...]`. The weight and bias are per channel. */
export function groupNorm(x: Tensor, groups: number, options?: Omit<NormOptions, 'axis'>): Tensor {
  const { weight, bias, epsilon = 1e-5 } = optionsOf('groupNorm', options);
  return op('groupNorm').apply([x, weight, bias], [groups, epsilon]);
}

/** Options of `batchNorm`. */
export interface BatchNormOptions extends Omit<NormOptions, 'axis'> {
  runningMean?: Tensor;
  runningVar?: Tensor;
  /** Uses the batch's statistics, and moves the running ones toward them in place. It is the default only without those. */
  training?: boolean;
  /** How far they move. The default is 0.1. */
  momentum?: number;
}

/** Normalises each channel of `[batch, channels, ...]`. */
export function batchNorm(x: Tensor, options?: BatchNormOptions): Tensor {
  const {
    weight,
    bias,
    runningMean,
    runningVar,
    training = runningMean === undefined,
    momentum = 0.1,
    epsilon = 1e-5,
  } = optionsOf('batchNorm', options);
  return op('batchNorm').apply(
    [x, weight, bias, runningMean, runningVar],
    [training, epsilon, momentum],
  );
}

/** Options of `rotary`. */
export interface RotaryOptions {
  /** They broadcast to the axes of `x` before the last. The default counts along the last of those. */
  positions?: Tensor;
  /** Added to the positions. */
  offset?: number;
  /** The default is 10,000. */
  base?: number;
  /** Pairs neighbouring features, as GPT-J does, rather than the two halves, as Llama does. */
  interleaved?: boolean;
  /** How many of the first features turn. The default is all. */
  width?: number;
}

/** Rotary position embedding of `[..., positions, width]`. */
export function rotary(x: Tensor, options?: RotaryOptions): Tensor {
  const {
    positions,
    offset = 0,
    base = 10_000,
    interleaved = false,
    width = shapeOf('rotary', x).at(-1) ?? 0,
  } = optionsOf('rotary', options);
  return op('rotary').apply([x, positions], [interleaved, base, offset, width]);
}

function lastOr(states: Tensor, initial: Tensor): Tensor {
  return states.shape[0] > 0
    ? through(select(states, 0, -1), (last) => last.clone())
    : initial.clone();
}

/**
 * Runs an LSTM on `[steps, batch, 4 * width]`, the inputs of its gates in PyTorch's order. The
 * weight and bias are those of the hidden state. Gives each step's hidden state, and the last states.
 */
export function lstm(
  gates: Tensor,
  weight: Tensor,
  hidden: Tensor,
  cell: Tensor,
  bias?: Tensor,
): { output: Tensor; hidden: Tensor; cell: Tensor } {
  return through(op('lstm').apply([gates, weight, bias, hidden, cell]), (states) => {
    const output = slice(states, [0, -1]);
    return { output, hidden: lastOr(output, hidden), cell: lastOr(states, cell) };
  });
}

/** Runs a GRU in the same way, on `[steps, batch, 3 * width]`. */
export function gru(
  gates: Tensor,
  weight: Tensor,
  hidden: Tensor,
  bias?: Tensor,
): { output: Tensor; hidden: Tensor } {
  const output = op('gru').apply([gates, weight, bias, hidden]);
  return { output, hidden: lastOr(output, hidden) };
}

/** Options of `attention`. */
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
  /** The first query's position among the keys. The default is 0. */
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
  given?: AttentionOptions,
): Tensor {
  const options = optionsOf('attention', given);
  const {
    scale = (shapeOf('attention', query).at(-1) ?? 1) ** -0.5,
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
