import { ARRAY_CLASSES, decodeHalf, isHalf, type TypedArray } from '../dtype.js';
import { clone } from '../ops/shaping.js';
import { requireEngine } from '../runtime/engine.js';
import type { Layout } from './layout.js';
import type { Tensor } from './tensor.js';

export type Element = number | bigint | boolean;
export type NestedElements = Element | NestedElements[];

/** Reads a view whose bytes are outside the heap, where there may be no engine to ask. */
function readStrided(
  bytes: Uint8Array,
  { dtype, sizes, strides, offset, size, elementBytes }: Layout,
): TypedArray {
  const source = new ARRAY_CLASSES[dtype](
    bytes.buffer,
    bytes.byteOffset,
    bytes.length / elementBytes,
  );
  const target = new ARRAY_CLASSES[dtype](size);
  let next = 0;
  const visit = (axis: number, at: number): void => {
    if (axis === sizes.length) target[next++] = source[at];
    else for (let i = 0; i < sizes[axis]; i++) visit(axis + 1, at + i * strides[axis]);
  };
  visit(0, offset);
  return target;
}

export function readData(tensor: Tensor): TypedArray {
  const cell = tensor.liveCell('data');
  const { layout } = tensor;
  if (!layout.isDense) {
    if (cell.outside !== null) return readStrided(cell.outside, layout);
    const dense = clone(tensor);
    try {
      return readData(dense);
    } finally {
      dense.dispose();
    }
  }
  const start = layout.offset * layout.elementBytes;
  const length = layout.size * layout.elementBytes;
  const bytes =
    cell.outside?.subarray(start, start + length) ??
    requireEngine().bytes(cell.handle, start, length);
  return new ARRAY_CLASSES[layout.dtype](bytes.slice().buffer, 0, layout.size);
}

export function readElements(tensor: Tensor): Element[] {
  const { dtype } = tensor;
  const elements = Array.from<number | bigint>(readData(tensor));
  if (dtype === 'bool') return elements.map(Boolean);
  return isHalf(dtype) ? elements.map((bits) => decodeHalf(Number(bits), dtype)) : elements;
}

export function toNested(elements: Element[], shape: readonly number[]): NestedElements {
  let next = 0;
  const build = (axis: number): NestedElements => {
    if (axis === shape.length) return elements[next++];
    if (axis === shape.length - 1) return elements.slice(next, (next += shape[axis]));
    return Array.from({ length: shape[axis] }, () => build(axis + 1));
  };
  return build(0);
}
