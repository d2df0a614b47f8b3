import { ARRAY_CLASSES, type DType, dtypeCode, DTYPES } from '../dtype.js';

/** How a tensor's elements lie in its storage. It never changes, so tensors share it. */
export class Layout {
  readonly size: number;
  private frozenShape: readonly number[] | undefined = undefined;
  private text: string | undefined = undefined;

  constructor(
    readonly code: number,
    readonly sizes: readonly number[],
    readonly strides: readonly number[],
    readonly offset: number,
  ) {
    let size = 1;
    for (const length of sizes) size *= length;
    this.size = size;
  }

  static dense(dtype: DType, shape: readonly number[]): Layout {
    const strides = [...shape];
    for (let axis = shape.length - 1, stride = 1; axis >= 0; stride *= shape[axis--])
      strides[axis] = stride;
    return new Layout(dtypeCode(dtype), [...shape], strides, 0);
  }

  get dtype(): DType {
    return DTYPES[this.code];
  }

  /** The sizes as users see them: changing these must not reach the engine. */
  get shape(): readonly number[] {
    return (this.frozenShape ??= Object.freeze([...this.sizes]));
  }

  /** Equal for layouts that differ at most in their offset. */
  get signature(): string {
    return (this.text ??= `${this.code}:${this.sizes.join(' ')}:${this.strides.join(' ')}`);
  }

  get elementBytes(): number {
    return ARRAY_CLASSES[this.dtype].BYTES_PER_ELEMENT;
  }

  get isDense(): boolean {
    for (let axis = this.sizes.length - 1, stride = 1; axis >= 0; stride *= this.sizes[axis--]) {
      if (this.sizes[axis] !== 1 && this.strides[axis] !== stride) return this.size === 0;
    }
    return true;
  }

  /** Writes dtype, offset, rank, sizes and strides from `at` on, and gives the next position. */
  write(buffer: Float64Array, at: number): number {
    const { sizes, strides } = this;
    const rank = sizes.length;
    buffer[at++] = this.code;
    buffer[at++] = this.offset;
    buffer[at++] = rank;
    for (let axis = 0; axis < rank; axis++) {
      buffer[at + axis] = sizes[axis];
      buffer[at + rank + axis] = strides[axis];
    }
    return at + 2 * rank;
  }

  /** Reads what `write` writes. It gives `likely` itself if that is equal, which saves allocating. */
  static read(buffer: Float64Array, at: number, likely?: Layout): Layout {
    const code = buffer[at++] | 0;
    const offset = buffer[at++] | 0;
    const rank = buffer[at++] | 0;
    if (likely?.code === code && likely.offset === offset && likely.sizes.length === rank) {
      let axis = 0;
      while (
        axis < rank &&
        likely.sizes[axis] === buffer[at + axis] &&
        likely.strides[axis] === buffer[at + rank + axis]
      )
        axis++;
      if (axis === rank) return likely;
    }
    const sizes: number[] = [];
    const strides: number[] = [];
    for (let axis = 0; axis < rank; axis++) {
      sizes.push(buffer[at + axis] | 0);
      strides.push(buffer[at + rank + axis] | 0);
    }
    return new Layout(code, sizes, strides, offset);
  }
}
