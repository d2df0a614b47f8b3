import { ENGINE_ERROR_CODES, FourlaneError } from '../errors.js';
import { type Native, STORAGE_HEADER_BYTES } from './native.js';

const MIN_BUFFER_LENGTH = 256;

/** Stands in for an instance that was dropped. Every call fails. */
const CLOSED = new Proxy({}, { get: () => () => -1 }) as Native;

/** One wasm instance, with views of its memory that stay valid as it grows. */
export class Engine {
  /** Runs before the instance is dropped, to let go of what lives in it. */
  readonly onShutdown = new Set<() => void>();
  private sharedBuffer: Float64Array = new Float64Array(0);
  private heapBytes: Uint8Array = new Uint8Array(0);

  constructor(
    public native: Native,
    /** How far its memory can grow, in bytes. */
    readonly memoryLimit: number,
  ) {
    // A call that takes no arguments may be the first to write a result there.
    this.buffer();
  }

  get isClosed(): boolean {
    return this.native === CLOSED;
  }

  /** Drops the instance, so that a model which the program still refers to does not keep its memory. */
  close(): void {
    for (const release of [...this.onShutdown].reverse()) release();
    this.onShutdown.clear();
    this.native = CLOSED;
    this.sharedBuffer = new Float64Array(0);
    this.heapBytes = new Uint8Array(0);
  }

  /** Passes on the result of a native call, or throws the error that it stands for. */
  check(result: number): number {
    if (result < 0) throw this.lastError();
    return result;
  }

  /** Every string passes through here just before its native call, which cannot report a lack of room for it. */
  text(argument: string): string {
    this.check(this.native.expectText(argument.length));
    return argument;
  }

  /** Reads the JSON that a native call offered, or throws the call's error. */
  takeJson(status: number): unknown {
    this.check(status);
    return JSON.parse(this.native.takeText());
  }

  lastError(): FourlaneError {
    if (this.isClosed) return new FourlaneError('disposed', 'the engine was shut down');
    const code = ENGINE_ERROR_CODES[this.native.errorCode()];
    return new FourlaneError(code, this.native.errorMessage() || 'the engine ran out of memory');
  }

  /** The shared buffer, with room for `length` numbers. A view of it is empty once the heap has moved. */
  buffer(length = 1): Float64Array {
    // A call without arguments still has its results written here.
    if (this.sharedBuffer.length < Math.max(length, 1)) {
      const capacity = Math.max(length, MIN_BUFFER_LENGTH);
      const address = this.check(this.native.reserveBuffer(capacity));
      this.sharedBuffer = new Float64Array(this.native.wasmMemory.buffer, address, capacity);
    }
    return this.sharedBuffer;
  }

  /** A view of bytes within a storage. It is valid until the next native call. */
  bytes(storage: number, offset: number, length: number): Uint8Array {
    const start = storage + STORAGE_HEADER_BYTES + offset;
    if (this.heapBytes.length < start + length)
      this.heapBytes = new Uint8Array(this.native.wasmMemory.buffer);
    return this.heapBytes.subarray(start, start + length);
  }
}

/** The engine of this thread, once `init` has finished. */
export let engine: Engine | undefined;

export function setEngine(instance: Engine | undefined): void {
  engine = instance;
}

export function requireEngine(): Engine {
  if (engine === undefined) {
    throw new FourlaneError(
      'not_initialized',
      'the engine is not running: call `await init()` first',
    );
  }
  return engine;
}
