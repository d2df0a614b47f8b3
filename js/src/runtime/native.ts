/**
 * The functions of bindings/. Those that can fail give a negative number when they do.
 *
 * Arguments go through one shared buffer of doubles: first the operands, each an `OperandTag` and
 * its fields, then the attributes, each a length and its values. A result comes back in the same
 * buffer, as `ResultField` says. A call with several offers them, and gives their number.
 */
export interface Native {
  readonly wasmMemory: WebAssembly.Memory;

  reserveBuffer(count: number): number;
  errorCode(): number;
  errorMessage(): string;

  /** Puts an offered tensor in the shared buffer. */
  takeResult(index: number): void;
  /** Drops an offered tensor, and gives its id. */
  takeId(index: number): number;
  takeText(): string;
  /** Fails unless there is room for a string argument of this length. See `Engine.text`. */
  expectText(length: number): number;

  findOp(name: string): number;
  /** Gives 0 if the result has new storage, or 1 + the index of the operand that it views. */
  apply(op: number, operandCount: number, attributeCount: number): number;
  allocate(size: number): number;
  release(storage: number): void;
  isHeldByEngine(storage: number): boolean;
  liveBytes(): number;
  /** Takes an index into `HOST_CLASSES`. */
  setHostClass(host: number): void;
  startThreads(count: number): number;
  startedThreads(): number;

  /** A negative size means unknown. */
  createSession(fileSize: number): number;
  requestOutput(session: number, name: string): number;
  fixSize(session: number, name: string, size: number): number;
  describeExternalFiles(session: number): number;
  pushChunk(session: number, file: number, address: number, length: number): number;
  /** The steps give 1 when the work is done. */
  stepLoad(session: number, milliseconds: number): number;
  describeOutline(session: number): number;
  describeModel(session: number): number;
  destroySession(session: number): void;
  createStream(session: number, tensorCount: number): number;
  advanceStream(stream: number): void;
  resetStream(stream: number): number;
  destroyStream(stream: number): void;
  /** The stream is 0 for a run of the model itself. */
  startRun(session: number, stream: number, tensorCount: number, watch: number): number;
  stepRun(run: number, milliseconds: number): number;
  describeProfile(run: number): number;
  /** Gives float32 operations a second. */
  measureLimit(milliseconds: number): number;
  takeOutputs(session: number, stream: number, run: number): number;
  destroyRun(run: number): void;

  createTranslator(): number;
  adaptDecoder(translator: number, session: number, isLater: boolean): number;
  /** Takes three sessions that are loaded, and token ids as JSON. */
  finishTranslator(
    translator: number,
    encoder: number,
    first: number,
    later: number,
    shortlist: string,
  ): number;
  destroyTranslator(translator: number): void;
  startTranslation(
    translator: number,
    request: string,
    lengthPenalty: number,
    repetitionPenalty: number,
  ): number;
  stepTranslation(translation: number, milliseconds: number): number;
  describeTranslation(translation: number): number;
  destroyTranslation(translation: number): void;

  /** A context length of 0 means the model's own. */
  createDecoder(contextLength: number, hasFloat32Cache: boolean, heapLimit: number): number;
  /** Gives the number of bytes used. */
  pushHeader(decoder: number, shard: number, address: number, length: number): number;
  hasHeader(decoder: number, shard: number): boolean;
  /** Gives the number of shards. */
  endHeader(decoder: number, shard: number): number;
  describeMetadata(decoder: number): number;
  /** Gives the size of all the shards. */
  planDecoder(decoder: number): number;
  pushWeights(decoder: number, shard: number, address: number, length: number): number;
  finishDecoder(decoder: number): number;
  /** The tokens are a list in the shared buffer. Gives the number that were cached. */
  beginSequence(decoder: number, rows: number): number;
  appendToken(decoder: number, token: number): number;
  stepDecoder(decoder: number, milliseconds: number): number;
  logitsAddress(decoder: number): number;
  /** The settings are a list in the shared buffer. */
  sampleToken(decoder: number, draw: number): number;
  writeLogProbabilities(decoder: number, token: number, count: number, address: number): number;
  resetDecoder(decoder: number): void;
  destroyDecoder(decoder: number): void;

  startTape(parameterCount: number): number;
  takeGradients(tape: number): number;
  destroyTape(tape: number): void;
  attachRule(key: number, operandCount: number): number;
  /** The engine calls this with a cotangent on offer. It gives the number of gradients in the buffer. */
  runCustomRule?: (key: number) => number;
  lastId(): number;
  continueIdsAfter(id: number): void;
  forgetSince(id: number): void;

  startTrace(inputCount: number): number;
  finishTrace(trace: number, outputCount: number): number;
  compileTrace(trace: number): number;
  destroyTrace(trace: number): void;
  runCompiled(compiled: number, inputCount: number): number;
  describeCompiled(compiled: number): number;
  destroyCompiled(compiled: number): void;

  decodeNpy(): number;
  encodeNpy(): number;
  startArchive(): number;
  pushArchive(reader: number, address: number, length: number): number;
  finishArchive(reader: number): number;
  destroyArchive(reader: number): void;
  encodeArchive(texts: string, tensorCount: number): number;
}

export const OperandTag = {
  absent: 0,
  /** storage, id, dtype, offset, rank, sizes, strides */
  tensor: 1,
  /** the dtype of the tensor beside it, value */
  number: 2,
  /** length, values */
  integers: 3,
} as const;

/** Who compiles the wasm, which decides the best tiles. V8 keeps more in registers from 13.6 on. */
export const HOST_CLASSES = [
  'v8',
  'olderV8',
  'wideningV8',
  'javaScriptCore',
  'spiderMonkey',
] as const;
export type HostClass = (typeof HOST_CLASSES)[number];

/** What a run looks out for. */
export const Watch = { nothing: 0, nan: 1, time: 2 } as const;

/** The layout is: dtype, offset, rank, sizes, strides. */
export const ResultField = { storage: 0, size: 1, id: 2, layout: 3 } as const;

/** A storage's bytes begin this far after its handle. */
export const STORAGE_HEADER_BYTES = 64;

export const MAX_RANK = 8;

/** What the Emscripten glue takes. */
export interface GlueOptions {
  wasmMemory: WebAssembly.Memory;
  instantiateWasm: (
    imports: WebAssembly.Imports,
    done: (instance: WebAssembly.Instance, module: WebAssembly.Module) => void,
  ) => void;
  /** Called with `new` for each thread. */
  Worker: () => object;
  printErr: (text: string) => void;
}

export type Glue = (options: GlueOptions) => Promise<Native>;
