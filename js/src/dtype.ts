import { FourlaneError } from './errors.js';

/** In the order of the engine's `DType`. */
export const DTYPES = [
  'bool',
  'uint8',
  'uint16',
  'uint32',
  'uint64',
  'int8',
  'int16',
  'int32',
  'int64',
  'float16',
  'bfloat16',
  'float32',
  'float64',
] as const;

/** The type of a tensor's elements. */
export type DType = (typeof DTYPES)[number];

/** An array that holds a tensor's elements. */
export type TypedArray =
  | Uint8Array
  | Uint16Array
  | Uint32Array
  | BigUint64Array
  | Int8Array
  | Int16Array
  | Int32Array
  | BigInt64Array
  | Float32Array
  | Float64Array;

interface TypedArrayClass {
  readonly BYTES_PER_ELEMENT: number;
  new (length: number): TypedArray;
  new (buffer: ArrayBufferLike, byteOffset: number, length: number): TypedArray;
}

/** The 16-bit floats travel as their bits. */
export const ARRAY_CLASSES: Readonly<Record<DType, TypedArrayClass>> = {
  bool: Uint8Array,
  uint8: Uint8Array,
  uint16: Uint16Array,
  uint32: Uint32Array,
  uint64: BigUint64Array,
  int8: Int8Array,
  int16: Int16Array,
  int32: Int32Array,
  int64: BigInt64Array,
  float16: Uint16Array,
  bfloat16: Uint16Array,
  float32: Float32Array,
  float64: Float64Array,
};

export const DTYPE_OF_ARRAY_CLASS: Readonly<Partial<Record<string, DType>>> = {
  Uint8Array: 'uint8',
  Uint8ClampedArray: 'uint8',
  Uint16Array: 'uint16',
  Uint32Array: 'uint32',
  BigUint64Array: 'uint64',
  Int8Array: 'int8',
  Int16Array: 'int16',
  Int32Array: 'int32',
  BigInt64Array: 'int64',
  Float16Array: 'float16',
  Float32Array: 'float32',
  Float64Array: 'float64',
};

/** The engine's number for a dtype. */
export function dtypeCode(dtype: DType): number {
  const code = DTYPES.indexOf(dtype);
  if (code < 0) {
    throw new FourlaneError(
      'invalid_argument',
      `unknown dtype "${dtype}"; use one of ${DTYPES.join(', ')}`,
    );
  }
  return code;
}

export function isHalf(dtype: DType): dtype is 'float16' | 'bfloat16' {
  return dtype === 'float16' || dtype === 'bfloat16';
}

/** Reads a 16-bit float. It is here, not in the engine, so that reading a tensor needs no wasm. */
export function decodeHalf(bits: number, dtype: 'float16' | 'bfloat16'): number {
  const fractionBits = dtype === 'float16' ? 10 : 7;
  const topExponent = 0x7fff >> fractionBits;
  const exponent = (bits & 0x7fff) >> fractionBits;
  const fraction = (bits % 2 ** fractionBits) / 2 ** fractionBits;
  const sign = bits & 0x8000 ? -1 : 1;
  if (exponent === topExponent) return fraction === 0 ? sign * Infinity : NaN;
  return (
    sign * (Math.sign(exponent) + fraction) * 2 ** (Math.max(exponent, 1) - (topExponent >> 1))
  );
}
