// Fourier transforms, scaled as in NumPy. A complex tensor has a last axis of size 2, for the real
// and imaginary parts. Axes are counted without that one, and the default is the last.

import { op } from '../tensor/dispatch.js';
import type { Tensor } from '../tensor/tensor.js';
import { shapeOf } from './arguments.js';

/** The discrete Fourier transform of a complex tensor, `[..., 2]`. */
export function fft(x: Tensor, axis = -1): Tensor {
  return op('fft').apply([x], [axis, false]);
}

/** The inverse of `fft`. */
export function ifft(x: Tensor, axis = -1): Tensor {
  return op('fft').apply([x], [axis, true]);
}

/** The first `n / 2 + 1` frequencies of a real tensor, as a complex one. */
export function rfft(x: Tensor, axis = -1): Tensor {
  return op('rfft').apply([x], [axis]);
}

/** The inverse of `rfft`. The default length is even. */
export function irfft(x: Tensor, axis = -1, length?: number): Tensor {
  const frequencies = shapeOf('irfft', x).slice(0, -1).at(axis) ?? 1;
  return op('irfft').apply([x], [axis, length ?? 2 * (frequencies - 1)]);
}
