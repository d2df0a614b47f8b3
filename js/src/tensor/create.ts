import {
  ARRAY_CLASSES,
  type DType,
  DTYPE_OF_ARRAY_CLASS,
  dtypeCode,
  isHalf,
  type TypedArray,
} from '../dtype.js';
import { FourlaneError, invalid } from '../errors.js';
import { classOf, isList } from '../kinds.js';
import { Cell } from '../memory/cell.js';
import { enforceBudget, moveIn } from '../memory/heap.js';
import { engine } from '../runtime/engine.js';
import { MAX_RANK } from '../runtime/native.js';
import { op } from './dispatch.js';
import { Layout } from './layout.js';
import type { Element } from './read.js';
import { through } from './temporaries.js';
import { Tensor } from './tensor.js';

/** What `tensor` copies its values from. */
export type TensorSource = Element | ArrayBufferView | readonly TensorSource[];

/** Options of `tensor`. */
export interface TensorOptions {
  /** By default that of a typed array; bool for booleans, int64 for bigints, and otherwise float32. */
  dtype?: DType;
  /** By default that of the nesting. */
  shape?: readonly number[];
}

const MAX_BYTES = 2 ** 31 - 2 ** 21;

/**
 * Makes a tensor from a copy of `values`: a number, nested arrays or a typed array.
 * A `Uint16Array` with a 16-bit float dtype is taken as bits. It works before `init`, except for
 * rounding numbers to a 16-bit float.
 */
export function tensor(values: TensorSource, options: TensorOptions = {}): Tensor {
  // Other libraries take the shape or the dtype here, and it would be ignored.
  if (Array.isArray(options) || typeof options === 'string')
    throw invalid('tensor', `expected options such as { shape, dtype }, not ${classOf(options)}`);
  const ownType = DTYPE_OF_ARRAY_CLASS[classOf(values)];
  const { elements, shape } =
    ownType === undefined
      ? flatten(values)
      : { elements: values as TypedArray, shape: [(values as TypedArray).length] };
  const dtype = options.dtype ?? ownType ?? defaultType(values);
  dtypeCode(dtype);
  const finalShape = options.shape ?? shape;
  checkShape(finalShape, elements.length, dtype);

  const isAsIs =
    dtype === ownType ||
    (ownType === 'uint16' && isHalf(dtype)) ||
    (ownType === 'uint8' && dtype === 'bool' && areFlags(elements as Uint8Array));
  if (isHalf(dtype) && !isAsIs) {
    const wide = tensor(values, { dtype: 'float64', shape: finalShape });
    return through(wide, () => op('cast').apply([wide], [dtypeCode(dtype)]));
  }
  const { buffer, byteOffset, byteLength } = isAsIs
    ? (elements as TypedArray)
    : convert(elements, dtype);
  return fromBytes(dtype, finalShape, new Uint8Array(buffer, byteOffset, byteLength), !isAsIs);
}

/** Takes over dense elements, which enter the heap only when an op needs them. */
export function outsideHeap(dtype: DType, shape: readonly number[], bytes: Uint8Array): Tensor {
  const cell = new Cell(bytes.length);
  cell.outside = bytes;
  return new Tensor(cell, Layout.dense(dtype, shape));
}

/** Wraps dense elements. Unless `isOwned`, the bytes are copied. */
export function fromBytes(
  dtype: DType,
  shape: readonly number[],
  bytes: Uint8Array,
  isOwned: boolean,
): Tensor {
  const result = outsideHeap(dtype, shape, bytes);
  const cell = result.liveCell('tensor');
  if (engine !== undefined && moveIn(engine, cell, result)) enforceBudget(engine);
  else if (!isOwned) cell.outside = bytes.slice();
  return result;
}

function defaultType(values: unknown): DType {
  if (isList(values)) return DTYPE_OF_ARRAY_CLASS[classOf(values)] ?? defaultType(values[0]);
  if (typeof values === 'boolean') return 'bool';
  return typeof values === 'bigint' ? 'int64' : 'float32';
}

function flatten(values: unknown): { elements: Element[]; shape: number[] } {
  const shape: number[] = [];
  for (let first = values; isList(first); first = first[0]) {
    if (shape.push(first.length) > MAX_RANK)
      throw invalid('tensor', `a tensor has at most ${MAX_RANK} axes`);
  }
  const elements: Element[] = [];
  const visit = (item: unknown, axis: number): void => {
    if (
      axis === shape.length &&
      (typeof item === 'number' || typeof item === 'bigint' || typeof item === 'boolean')
    ) {
      elements.push(item);
    } else if (isList(item) && item.length === shape[axis]) {
      for (let i = 0; i < shape[axis]; i++) visit(item[i], axis + 1);
    } else if (isList(item) || axis < shape.length) {
      throw new FourlaneError(
        'shape_mismatch',
        `tensor: the arrays are ragged: not all fit the shape [${shape.join()}]`,
      );
    } else {
      throw invalid('tensor', `expected numbers, bigints or booleans, but found ${classOf(item)}`);
    }
  };
  visit(values, 0);
  return { elements, shape };
}

function checkShape(shape: readonly number[], count: number, dtype: DType): void {
  if (
    !isList(shape) ||
    shape.length > MAX_RANK ||
    !shape.every((size) => Number.isInteger(size) && size >= 0)
  ) {
    throw invalid(
      'tensor',
      `a shape is at most ${MAX_RANK} whole numbers that are not negative, not [${String(shape)}]`,
    );
  }
  const size = shape.reduce((product, length) => product * length, 1);
  if (size !== count) {
    throw new FourlaneError(
      'shape_mismatch',
      `tensor: shape [${shape.join()}] needs ${size} values, not ${count}`,
    );
  }
  if (
    shape.reduce((bytes, length) => bytes * (length || 1), ARRAY_CLASSES[dtype].BYTES_PER_ELEMENT) >
    MAX_BYTES
  ) {
    throw new FourlaneError(
      'out_of_memory',
      `tensor: shape [${shape.join()}] is over the limit of 2 GiB for one tensor`,
    );
  }
}

/** Whether every byte is 0 or 1. */
function areFlags(bytes: Uint8Array): boolean {
  const { buffer, byteOffset, length } = bytes;
  let seen = 0;
  let done = 0;
  // A view costs a short array more than it saves.
  if (length >= 256 && byteOffset % 4 === 0) {
    const words = new Int32Array(buffer, byteOffset, 4 * (length >> 4));
    for (let i = 0; i < words.length; i += 4)
      seen |= words[i] | words[i + 1] | words[i + 2] | words[i + 3];
    done = words.byteLength;
  }
  for (; done < length; done++) seen |= bytes[done];
  return (seen & ~0x01010101) === 0;
}

/** Fractions are dropped, but a value that an integer type cannot hold is an error. */
function convert(elements: ArrayLike<Element>, dtype: DType): TypedArray {
  const array = new ARRAY_CLASSES[dtype](elements.length);
  const isWide = dtype === 'int64' || dtype === 'uint64';
  const isFloat = dtype === 'float32' || dtype === 'float64';
  for (let i = 0; i < array.length; i++) {
    const element = elements[i];
    if (isFloat || dtype === 'bool') {
      array[i] = Number(isFloat ? element : Number(element) !== 0);
      continue;
    }
    const whole = typeof element === 'bigint' ? element : Math.trunc(Number(element));
    if (Number.isFinite(Number(whole))) array[i] = isWide ? BigInt(whole) : Number(whole);
    if (!(array[i] >= whole && array[i] <= whole))
      throw invalid('tensor', `${String(element)} does not fit in ${dtype}`);
  }
  return array;
}
