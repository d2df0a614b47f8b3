import { FourlaneError, internals } from 'fourlane';

import { classOf } from '../kinds.js';

const { invalid } = internals;

/* eslint-disable @typescript-eslint/no-namespace -- ONNX Runtime's types are named like this. */
export declare namespace Tensor {
  /** The array that holds each element type. */
  interface DataTypeMap {
    float32: Float32Array;
    float64: Float64Array;
    /** A `Float16Array` where the host has one, and otherwise the bits. */
    float16: Uint16Array;
    int8: Int8Array;
    int16: Int16Array;
    int32: Int32Array;
    int64: BigInt64Array;
    uint8: Uint8Array;
    uint16: Uint16Array;
    uint32: Uint32Array;
    uint64: BigUint64Array;
    bool: Uint8Array;
    string: string[];
    int4: Int8Array;
    uint4: Uint8Array;
  }
  /** The name of an element type. */
  type Type = keyof DataTypeMap;
  /** The array of any element type. */
  type DataType = DataTypeMap[Type];
  /** It is `none` once the tensor is disposed of. */
  type DataLocation = 'none' | 'cpu';
}
/* eslint-enable @typescript-eslint/no-namespace */

/** A tensor whose element type is known. */
export interface TypedTensor<T extends Tensor.Type> {
  readonly type: T;
  readonly dims: readonly number[];
  readonly size: number;
  readonly data: Tensor.DataTypeMap[T];
  readonly location: Tensor.DataLocation;
  /** Gives `data`. */
  getData(releaseData?: boolean): Promise<Tensor.DataTypeMap[T]>;
  /** Shares the data. */
  reshape(dims: readonly number[]): TypedTensor<T>;
  /** Lets go of the data. */
  dispose(): void;
}

export type Tensor = TypedTensor<Tensor.Type>;

type Dims = readonly number[];
type Elements = readonly (number | bigint | boolean | string)[];
/** The types that a typed array implies. */
type Implied = Exclude<Tensor.Type, 'float16' | 'bool' | 'string' | 'int4' | 'uint4'>;
type TypeOf<Data> = { [T in Implied]: Data extends Tensor.DataTypeMap[T] ? T : never }[Implied];

/** The forms of `new Tensor`. Without `dims`, it makes a vector. */
export interface TensorConstructor {
  new <T extends Tensor.Type>(
    type: T,
    data: Tensor.DataTypeMap[T] | Elements,
    dims?: Dims,
  ): TypedTensor<T>;
  new (type: 'uint8', data: Uint8ClampedArray, dims?: Dims): TypedTensor<'uint8'>;
  new <Data extends Tensor.DataTypeMap[Implied]>(
    data: Data,
    dims?: Dims,
  ): TypedTensor<TypeOf<Data>>;
  new (data: Uint8ClampedArray, dims?: Dims): TypedTensor<'uint8'>;
  new (data: readonly boolean[], dims?: Dims): TypedTensor<'bool'>;
  new (data: readonly string[], dims?: Dims): TypedTensor<'string'>;
}

interface ArrayClass {
  readonly name: string;
  new (buffer: ArrayBufferLike, byteOffset: number, length: number): Tensor.DataType;
  from(elements: ArrayLike<never>, convert?: (element: never) => unknown): Tensor.DataType;
}

const { Float16Array } = globalThis as { Float16Array?: unknown };

/** Where types share a class, the first is the one that the class implies. */
const ARRAY_CLASSES = new Map(
  Object.entries({
    float32: Float32Array,
    float64: Float64Array,
    int8: Int8Array,
    int16: Int16Array,
    int32: Int32Array,
    int64: BigInt64Array,
    uint8: Uint8Array,
    uint16: Uint16Array,
    uint32: Uint32Array,
    uint64: BigUint64Array,
    float16: Float16Array ?? Uint16Array,
    bool: Uint8Array,
  }) as [string, ArrayClass][],
);

function impliedType(data: unknown): string {
  if (Array.isArray(data) && typeof data[0] === 'boolean') return 'bool';
  if (Array.isArray(data) && typeof data[0] === 'string') return 'string';
  const name = classOf(data).replace('Clamped', '');
  for (const [type, arrayClass] of ARRAY_CLASSES) if (arrayClass.name === name) return type;
  throw invalid('Tensor', `cannot tell the type from ${classOf(data)}`);
}

function toData(type: string, data: unknown): Tensor.DataType {
  const arrayClass = ARRAY_CLASSES.get(type);
  if (arrayClass === undefined)
    throw new FourlaneError('unsupported', `Tensor: ${type} tensors are not supported`);
  const given = classOf(data);
  if (given === arrayClass.name) return data as Tensor.DataType;
  if (type === 'float16' && given === 'Uint16Array') {
    const { buffer, byteOffset, length } = data as Uint16Array;
    return new arrayClass(buffer, byteOffset, length);
  }
  if (type === 'float16' && Float16Array === undefined)
    throw invalid(
      'Tensor',
      'this host has no Float16Array, so float16 data must be bits in a Uint16Array',
    );
  if (given !== 'Array' && !(type === 'uint8' && given === 'Uint8ClampedArray'))
    throw invalid('Tensor', `${type} data must be an array or ${arrayClass.name}, not ${given}`);
  const convert = type.endsWith('int64') ? BigInt : Number;
  return arrayClass.from(data as never[], convert);
}

class CpuTensor {
  readonly type: Tensor.Type;
  readonly dims: Dims;
  readonly size: number;
  // Not a # field, which would fail behind the proxies that reactive frameworks make.
  private cpuData: Tensor.DataType | undefined;

  constructor(...args: unknown[]) {
    const [type, data, dims] = typeof args[0] === 'string' ? args : [impliedType(args[0]), ...args];
    this.type = type as Tensor.Type;
    this.cpuData = toData(this.type, data);
    this.size = this.cpuData.length;
    this.dims = (dims ?? [this.size]) as Dims;
    if (
      classOf(this.dims) !== 'Array' ||
      !this.dims.every((size) => Number.isSafeInteger(size) && size >= 0)
    )
      throw invalid('Tensor', 'dims must be an array of whole numbers that are not negative');
    if (this.dims.reduce((count, size) => count * size, 1) !== this.size)
      throw invalid('Tensor', `dims [${this.dims.join()}] do not fit ${this.size} values`);
  }

  get data(): Tensor.DataType {
    if (this.cpuData === undefined)
      throw new FourlaneError('disposed', 'Tensor: it was used after it was disposed of');
    return this.cpuData;
  }

  get location(): Tensor.DataLocation {
    return this.cpuData === undefined ? 'none' : 'cpu';
  }

  getData(): Promise<Tensor.DataType> {
    return Promise.resolve().then(() => this.data);
  }

  reshape(dims: Dims): Tensor {
    return new CpuTensor(this.type, this.data, dims);
  }

  dispose(): void {
    this.cpuData = undefined;
  }
}

/** A typed array with a shape, in ordinary JavaScript memory. It need not be disposed of. */
export const Tensor = CpuTensor as unknown as TensorConstructor;
