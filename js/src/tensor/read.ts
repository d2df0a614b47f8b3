import { ARRAY_CLASSES, decodeHalf, isHalf, type TypedArray } from '../dtype.js';
import { invalid } from '../errors.js';
import type { Cell } from '../memory/cell.js';
import { active } from '../runtime/active.js';
import { requireEngine } from '../runtime/engine.js';
import { gatherBytes } from './operand.js';
import type { Tensor } from './tensor.js';

/** One value: a bigint for 64-bit integers, a boolean for bool, and otherwise a number. */
export type Element = number | bigint | boolean;
/** One level of arrays for each axis. */
export type NestedElements = Element | NestedElements[];

/** Reads the element at an offset in the storage. It is valid until the next native call. */
export function elementReader(tensor: Tensor): (offset: number) => number | bigint {
  const cell = tensor.liveCell('data');
  const bytes = cell.outside ?? requireEngine().bytes(cell.handle, 0, cell.size);
  const { dtype, elementBytes } = tensor.layout;
  const elements = new ARRAY_CLASSES[dtype](
    bytes.buffer,
    bytes.byteOffset,
    Math.floor(bytes.length / elementBytes),
  );
  return (offset) => elements[offset];
}

/** Reads a view whose bytes are outside the heap, where there may be no engine to ask. */
function readStrided(tensor: Tensor): TypedArray {
  const { dtype, sizes, strides, offset, size } = tensor.layout;
  const read = elementReader(tensor);
  const target = new ARRAY_CLASSES[dtype](size);
  let next = 0;
  const visit = (axis: number, at: number): void => {
    if (axis === sizes.length) target[next++] = read(at);
    else for (let i = 0; i < sizes[axis]; i++) visit(axis + 1, at + i * strides[axis]);
  };
  visit(0, offset);
  return target;
}

function readableCell(tensor: Tensor): Cell {
  const cell = tensor.liveCell('data');
  if (active.isTracing) {
    throw invalid(
      'compile',
      'a traced function cannot read data, since later calls would not read it again',
    );
  }
  return cell;
}

/** The elements' bytes in row-major order. They are valid until the next native call. */
export function borrowBytes(tensor: Tensor): Uint8Array {
  const { layout } = tensor;
  if (!layout.isDense) return new Uint8Array(readData(tensor).buffer);
  const cell = readableCell(tensor);
  const start = layout.offset * layout.elementBytes;
  const length = layout.size * layout.elementBytes;
  return (
    cell.outside?.subarray(start, start + length) ??
    requireEngine().bytes(cell.handle, start, length)
  );
}

export function readData(tensor: Tensor): TypedArray {
  const { layout } = tensor;
  if (layout.isDense)
    return new ARRAY_CLASSES[layout.dtype](borrowBytes(tensor).slice().buffer, 0, layout.size);
  if (readableCell(tensor).outside !== null) return readStrided(tensor);
  return new ARRAY_CLASSES[layout.dtype](gatherBytes(tensor).buffer, 0, layout.size);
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
