// Copies that repeat, shift, pad or mask elements.

import { type Axes, Integers, listOf, op } from '../tensor/dispatch.js';
import { through } from '../tensor/temporaries.js';
import type { Tensor } from '../tensor/tensor.js';
import {
  applyToScalars,
  choice,
  type Operand,
  optionsOf,
  requireNumberOrArray,
  shapeOf,
} from './arguments.js';
import { flatten, reshape } from './shaping.js';

/** Repeats the whole of `x` along each axis. The counts line up with the last axes. */
export function tile(x: Tensor, counts: number | readonly number[]): Tensor {
  return op('tile').apply([x, new Integers(listOf(counts))]);
}

/** Repeats each element of an axis, by one count or by its own. Without an axis, `x` is flattened. */
export function repeat(x: Tensor, counts: number | readonly number[], axis?: number): Tensor {
  if (axis === undefined) return through(flatten(x), (flat) => repeat(flat, counts, 0));
  requireNumberOrArray('repeat', 'counts', counts);
  return op('repeat').apply([x], [axis, Float64Array.from(listOf(counts))]);
}

/** Shifts elements along axes, and wraps them around. Without axes, it shifts the flattened `x`. */
export function roll(x: Tensor, shifts: number | readonly number[], axes?: Axes): Tensor {
  if (axes === undefined) {
    return through(flatten(x), (flat) =>
      through(roll(flat, shifts, 0), (rolled) => reshape(rolled, x.shape)),
    );
  }
  requireNumberOrArray('roll', 'axes', axes);
  const list = listOf(axes);
  return op('roll').apply(
    [x],
    [typeof shifts === 'number' ? list.map(() => shifts) : shifts, list],
  );
}

const PAD_MODES = ['constant', 'edge', 'reflect', 'symmetric', 'wrap'] as const;

/** Options of `pad`. */
export interface PadOptions {
  /** NumPy's modes. The default is `constant`. */
  mode?: (typeof PAD_MODES)[number];
  /** The constant, by default 0. */
  value?: Operand;
}

/** @inline */
type Widths = number | readonly [before: number, after: number];

/** Pads all axes alike, or each by a `[before, after]` of its own. A negative width crops. */
export function pad(
  x: Tensor,
  widths: Widths | readonly (readonly [before: number, after: number])[],
  options?: PadOptions,
): Tensor {
  const { mode = 'constant', value } = optionsOf('pad', options);
  requireNumberOrArray('pad', 'widths', widths);
  const pair = typeof widths === 'number' ? [widths, widths] : widths;
  const pairs = (
    typeof pair[0] === 'number' && pair.length === 2 ? shapeOf('pad', x).map(() => pair) : pair
  ) as readonly (readonly number[])[];
  const [before, after] = [0, 1].map((end) => new Integers(pairs.map((both) => both[end])));
  if (mode === 'constant') return applyToScalars(op('pad'), [x, before, after, value]);
  return op('extend').apply([x, before, after], [choice('pad', PAD_MODES, mode) - 1]);
}

/** Zeroes what lies above a diagonal of the last two axes. */
export function tril(x: Tensor, diagonal = 0): Tensor {
  return op('tril').apply([x, new Integers([diagonal])]);
}

/** Zeroes what lies below a diagonal of the last two axes. */
export function triu(x: Tensor, diagonal = 0): Tensor {
  return op('triu').apply([x, new Integers([diagonal])]);
}
