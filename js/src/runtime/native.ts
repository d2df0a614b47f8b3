/**
 * The functions of bindings/. Those that can fail give a negative number when they do.
 *
 * Arguments go through one shared buffer of doubles: first the operands, each an `OperandTag` and
 * its fields, then the attributes, each a length and its values. A result comes back in the same
 * buffer as: storage, storage size, dtype, offset, rank, sizes, strides.
 */
export interface Native {
  readonly wasmMemory: WebAssembly.Memory;

  reserveBuffer(count: number): number;
  errorCode(): number;
  errorMessage(): string;

  findOp(name: string): number;
  /** Gives 0 if the result has new storage, or 1 + the index of the operand that it views. */
  apply(op: number, operandCount: number, attributeCount: number): number;
  allocate(size: number): number;
  release(storage: number): void;
  isHeldByEngine(storage: number): boolean;
  liveBytes(): number;
  useSmallTiles(small: boolean): void;
  startThreads(count: number): number;
  startedThreads(): number;

  /** A negative size means unknown. */
  createSession(fileSize: number): number;
  requestOutput(session: number, name: string): number;
  pushChunk(session: number, address: number, length: number): number;
  /** The steps give 1 when the work is done. */
  stepLoad(session: number, milliseconds: number): number;
  describeModel(session: number): string;
  destroySession(session: number): void;
  startRun(session: number, inputCount: number): number;
  stepRun(run: number, milliseconds: number): number;
  takeOutput(run: number, index: number): void;
  destroyRun(run: number): void;
}

export const OperandTag = {
  absent: 0,
  /** storage, dtype, offset, rank, sizes, strides */
  tensor: 1,
  /** the dtype of the tensor beside it, value */
  number: 2,
  /** length, values */
  integers: 3,
} as const;

/** A storage's bytes begin this far after its handle. */
export const STORAGE_HEADER_BYTES = 64;

export const MAX_RANK = 8;

/** What the Emscripten glue takes. */
export interface GlueOptions {
  instantiateWasm: (
    imports: WebAssembly.Imports,
    done: (instance: WebAssembly.Instance, module: WebAssembly.Module) => void,
  ) => void;
  /** Called with `new` for each thread. */
  Worker: () => object;
  printErr: (text: string) => void;
}

export type Glue = (options: GlueOptions) => Promise<Native>;
