import type { DType, TypedArray } from '../dtype.js';
import { FourlaneError } from '../errors.js';
import type { Cell } from '../memory/cell.js';
import { free } from '../memory/heap.js';
import type { TensorMethods } from '../ops/methods.js';
import { allowUsing } from '../using.js';
import { format } from './format.js';
import type { Layout } from './layout.js';
import { type Element, type NestedElements, readData, readElements, toNested } from './read.js';

/** Where the innermost `scope` collects the tensors that are made within it. */
export const tracking: { made: Tensor[] | null } = { made: null };

// ops/methods.ts installs the methods.
export interface Tensor extends TensorMethods, Disposable {}

/**
 * An n-dimensional array. Make one with `tensor`; every op is also a method.
 * Disposing of it frees its memory at once. Forgetting to is slower, but never fatal.
 */
export class Tensor {
  /** @internal Null once disposed of. */
  cell: Cell | null;
  /** @internal */
  readonly layout: Layout;
  /** @internal The first tensor on this storage. Each view holds it, so it is collected last. */
  readonly anchor: object;

  /** @internal Names the value for gradient tapes and traces, or is 0. */
  id: number;

  /** @internal */
  constructor(cell: Cell, layout: Layout, id = 0, viewed?: Tensor) {
    this.id = id;
    this.cell = cell;
    this.layout = layout;
    this.anchor = viewed === undefined ? this : viewed.anchor;
    cell.views++;
    tracking.made?.push(this);
  }

  /** The type of the elements. */
  get dtype(): DType {
    return this.layout.dtype;
  }

  /** The size of each axis. */
  get shape(): readonly number[] {
    return this.layout.shape;
  }

  /** The number of axes. */
  get ndim(): number {
    return this.layout.sizes.length;
  }

  /** The number of elements. */
  get size(): number {
    return this.layout.size;
  }

  /** Whether `dispose` or a `scope` has freed it. */
  get disposed(): boolean {
    return this.cell === null;
  }

  /**
   * A copy of the elements in row-major order, which you own. bool comes as a `Uint8Array`, and
   * the 16-bit floats as their bits in a `Uint16Array`.
   */
  data(): TypedArray {
    return readData(this);
  }

  /** The elements as nested arrays of numbers, of bigints for 64-bit integers, or of booleans. */
  toArray(): NestedElements {
    return toNested(readElements(this), this.layout.sizes);
  }

  /** The value of a tensor that has one element. */
  item(): Element {
    if (this.size !== 1) {
      throw new FourlaneError(
        'shape_mismatch',
        `item: expected one element, but the shape is [${this.shape.join()}]`,
      );
    }
    return readElements(this)[0];
  }

  /** Frees the tensor. Other views of its storage stay valid, and a second call does nothing. */
  dispose(): void {
    const { cell } = this;
    if (cell === null) return;
    this.cell = null;
    if (--cell.views === 0) free(cell);
  }

  /** For `JSON.stringify`, which has no bigints: 64-bit integers become strings. */
  toJSON(): { dtype: DType; shape: readonly number[]; data: (number | string | boolean)[] } {
    const data = readElements(this).map((element) =>
      typeof element === 'bigint' ? String(element) : element,
    );
    return { dtype: this.dtype, shape: this.shape, data };
  }

  /** The dtype, the shape and the values. Past 1,000 elements, only the ends of long axes show. */
  toString(): string {
    return format(this);
  }

  /** @internal */
  liveCell(user: string): Cell {
    if (this.cell === null)
      throw new FourlaneError('disposed', `${user}: a tensor was used after it was disposed of`);
    return this.cell;
  }
}

allowUsing(Tensor.prototype);
Object.assign(Tensor.prototype, {
  [Symbol.for('nodejs.util.inspect.custom')](this: Tensor) {
    return this.toString();
  },
});
