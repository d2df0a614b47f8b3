// Convolution, pooling and resizing, on [batch, channels, ...] as in PyTorch. The batch may be left out.

import { FourlaneError, invalid } from '../errors.js';
import { isList } from '../kinds.js';
import { type Attribute, Integers, listOf, op } from '../tensor/dispatch.js';
import { through } from '../tensor/temporaries.js';
import type { Tensor } from '../tensor/tensor.js';
import { axisOf, choice, optionsOf, requireNumberOrArray, shapeOf } from './arguments.js';
import { squeeze, unsqueeze } from './shaping.js';

/** One number for all axes, or one for each. */
export type PerAxis = number | readonly number[];

/** How the window of a convolution or a pooling moves. */
export interface WindowOptions {
  /** The default is 1 for a convolution, and the window's size for a pooling. */
  stride?: PerAxis;
  /** The distance between taps. The default is 1. */
  dilation?: PerAxis;
  /** For both ends, or a `[before, after]` per axis. `same` keeps size / stride positions, rounded up. */
  padding?: PerAxis | readonly (readonly [before: number, after: number])[] | 'same' | 'valid';
}

/** Options of `conv1d`, `conv2d` and `conv3d`. */
export interface ConvOptions extends WindowOptions {
  bias?: Tensor;
  /** Splits the channels into so many groups, each with its own filters. The default is 1. */
  groups?: number;
}

/** Options of the transposed convolutions. */
export interface ConvTransposeOptions extends ConvOptions {
  /** Added to the sizes of the result. */
  outputPadding?: PerAxis;
}

/** Options of max pooling. */
export interface PoolOptions extends WindowOptions {
  /** Keeps a last window that overhangs the edge. */
  ceilMode?: boolean;
}

/** Options of average pooling. */
export interface AvgPoolOptions extends PoolOptions {
  /** Whether padding counts toward the divisor. The default is true. */
  countIncludePad?: boolean;
}

function windowAttributes(
  user: string,
  size: PerAxis,
  { stride = size, dilation = 1, padding = 0, ceilMode = false }: PoolOptions,
): Attribute[] {
  const mode = typeof padding === 'string' ? choice(user, ['valid', 'same'], padding) : 0;
  const widths: readonly (number | readonly number[])[] =
    typeof padding === 'object' ? padding : [typeof padding === 'number' ? padding : 0];
  const [before, after] = [0, 1].map((end) =>
    widths.map((width) => (typeof width === 'number' ? width : width[end])),
  );
  return [listOf(size), listOf(stride), listOf(dilation), before, after, mode, ceilMode];
}

function batched(user: string, axes: number, x: Tensor, run: (batch: Tensor) => Tensor): Tensor {
  const shape = shapeOf(user, x);
  if (shape.length === axes + 2) return run(x);
  if (shape.length !== axes + 1) {
    throw new FourlaneError(
      'shape_mismatch',
      `${user}: expected a batch, channels and ${axes} more axes, not [${shape.join()}]`,
    );
  }
  return through(through(unsqueeze(x, 0), run), (result) => squeeze(result, 0));
}

function convolution(
  name: 'conv' | 'convTranspose',
  axes: number,
): (x: Tensor, weight: Tensor, options?: ConvTransposeOptions) => Tensor {
  const user = `${name}${axes}d`;
  return (x, weight, given) => {
    const options = optionsOf(user, given);
    const attributes = [...windowAttributes(user, 1, options), options.groups ?? 1];
    if (name === 'convTranspose') attributes.push(listOf(options.outputPadding ?? 0));
    return batched(user, axes, x, (batch) =>
      op(name).apply([batch, weight, options.bias], attributes),
    );
  };
}

/** @inline */
type Conv = (x: Tensor, weight: Tensor, options?: ConvOptions) => Tensor;

/** With a weight of `[outputs, channels / groups, length]`. */
export const conv1d: Conv = convolution('conv', 1);
/** With a weight of `[outputs, channels / groups, height, width]`. */
export const conv2d: Conv = convolution('conv', 2);
/** With a weight of `[outputs, channels / groups, depth, height, width]`. */
export const conv3d: Conv = convolution('conv', 3);
/** With a weight of `[channels, outputs / groups, length]`. */
export const convTranspose1d = convolution('convTranspose', 1);
/** With a weight of `[channels, outputs / groups, height, width]`. */
export const convTranspose2d = convolution('convTranspose', 2);

/** @inline */
type Pool<Options> = (x: Tensor, size: PerAxis, options?: Options) => Tensor;

function pooling(name: string, axes: number): Pool<AvgPoolOptions> {
  const user = `${name}${axes}d`;
  return (x, size, given) => {
    const options = optionsOf(user, given);
    const attributes = [...windowAttributes(user, size, options), options.countIncludePad ?? true];
    return batched(user, axes, x, (batch) => op(name).apply([batch], attributes));
  };
}

/** The largest value in each window. The stride is the window's size by default. */
export const maxPool1d: Pool<PoolOptions> = pooling('maxPool', 1);
/** The largest value in each window. The stride is the window's size by default. */
export const maxPool2d: Pool<PoolOptions> = pooling('maxPool', 2);
/** The mean of each window. The stride is the window's size by default. */
export const avgPool1d = pooling('avgPool', 1);
/** The mean of each window. The stride is the window's size by default. */
export const avgPool2d = pooling('avgPool', 2);

/** In the order of the engine's `ResizeSettings`. */
const RESIZE_MODES = ['nearest', 'bilinear', 'bicubic', 'area'] as const;
const MAPPINGS = ['halfPixel', 'alignCorners', 'asymmetric'] as const;

/** Options of `resize`. */
export interface ResizeOptions {
  /** As in PyTorch's `interpolate`, for any number of axes. The default is `bilinear`. */
  mode?: (typeof RESIZE_MODES)[number];
  alignCorners?: boolean;
  /** Filters when shrinking, as Pillow does. */
  antialias?: boolean;
  /** The axes that the sizes are for. By default they are the last. */
  axes?: readonly number[];
}

/** Resamples some axes to new sizes. Integers are rounded, and keep their dtype. */
export function resize(x: Tensor, sizes: readonly number[], options?: ResizeOptions): Tensor {
  const {
    mode = 'bilinear',
    alignCorners = false,
    antialias = false,
    axes,
  } = optionsOf('resize', options);
  const shape = [...shapeOf('resize', x)];
  if (!isList(sizes) || sizes.length === 0 || (axes ?? sizes).length !== sizes.length)
    throw invalid('resize', 'expected an array with a size for each axis to resize');
  sizes.forEach((size, i) => (shape[axisOf('resize', x, axes?.[i] ?? i - sizes.length)] = size));
  const mapping = MAPPINGS.indexOf(
    mode === 'nearest' ? 'asymmetric' : alignCorners ? 'alignCorners' : 'halfPixel',
  );
  const [roundsDown, excludesOutside, cubicCoefficient] = [0, antialias, antialias ? -0.5 : -0.75];
  return op('resize').apply(
    [x, new Integers(shape)],
    [
      choice('resize', RESIZE_MODES, mode),
      mapping,
      roundsDown,
      antialias,
      excludesOutside,
      cubicCoefficient,
    ],
  );
}

/** Averages the last two axes down to the given sizes. */
export function adaptiveAvgPool2d(x: Tensor, size: PerAxis): Tensor {
  requireNumberOrArray('adaptiveAvgPool2d', 'size', size);
  return resize(x, typeof size === 'number' ? [size, size] : size, { mode: 'area' });
}
