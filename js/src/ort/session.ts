import * as fl from 'fourlane';

import { env } from './env.js';
import { Tensor } from './tensor.js';

const { invalid } = fl.internals;

/** Any tensor with these fields can be fed, such as one of ONNX Runtime's own. */
type Feed = Pick<Tensor, 'type' | 'dims' | 'data'>;

/* eslint-disable @typescript-eslint/no-namespace -- ONNX Runtime's types are named like this. */
export declare namespace InferenceSession {
  /** Tensors by name. */
  type OnnxValueMapType = Readonly<Record<string, Tensor>>;
  /** A run's inputs, by name. */
  type FeedsType = Readonly<Record<string, Feed>>;
  /** Names, or an object in which a name has null or a tensor to be filled. */
  type FetchesType = readonly string[] | Readonly<Record<string, Feed | null>>;
  /** A run's outputs, by name. */
  type ReturnType = OnnxValueMapType;

  /** Those that only tune ONNX Runtime are accepted, and have no effect. */
  interface SessionOptions extends Partial<Record<IgnoredSessionOption, unknown>> {
    freeDimensionOverrides?: Readonly<Record<string, number>>;
    /** A string is both the name in the model and the path or URL. */
    externalData?: readonly (string | { path: string; data: fl.Source })[];
    /** Stands in for `env.wasm.numThreads` if that is not set. */
    intraOpNumThreads?: number;
  }

  /** Those about logging have no effect. */
  type RunOptions = Partial<
    Record<'logSeverityLevel' | 'logVerbosityLevel' | 'tag' | 'extra', unknown>
  > & {
    /** Makes the run fail. */
    terminate?: boolean;
    /** There must be none. */
    activeLoraAdapters?: readonly unknown[];
  };

  /** An input or output that is a tensor. A size that may vary is a name. */
  interface TensorValueMetadata {
    readonly name: string;
    readonly isTensor: true;
    readonly type: Tensor.Type;
    readonly shape: readonly (number | string)[];
  }
  /** An input or output that is a sequence or an optional. */
  interface NonTensorValueMetadata {
    readonly name: string;
    readonly isTensor: false;
  }
  /** What the model declares of an input or output. */
  type ValueMetadata = TensorValueMetadata | NonTensorValueMetadata;
}
/* eslint-enable @typescript-eslint/no-namespace */

/** These choose how ONNX Runtime works, not what it computes. Everything here runs on the CPU. */
type IgnoredSessionOption =
  | 'executionProviders'
  | 'executionMode'
  | 'interOpNumThreads'
  | 'graphOptimizationLevel'
  | 'optimizedModelFilePath'
  | 'enableCpuMemArena'
  | 'enableMemPattern'
  | 'enableGraphCapture'
  | 'enableProfiling'
  | 'profileFilePrefix'
  | 'preferredOutputLocation'
  | 'epContextDataRead'
  | 'logId'
  | 'logSeverityLevel'
  | 'logVerbosityLevel'
  | 'extra';

type Options = InferenceSession.SessionOptions;
type Targets = Map<string, Feed | null>;

function isFeed(value: unknown): value is Feed {
  const { type, dims } = Object(value) as Partial<Feed>;
  return typeof type === 'string' && Array.isArray(dims);
}

function metadataOf({
  name,
  dtype,
  shape = [],
  sequence,
  optional,
}: fl.Port): InferenceSession.ValueMetadata {
  if (sequence ?? optional) return { name, isTensor: false };
  return { name, isTensor: true, type: dtype as Tensor.Type, shape };
}

function toEngine(name: string, feed: unknown): fl.Tensor {
  if (!isFeed(feed)) throw invalid('run', `input "${name}" must be a Tensor`);
  const { type, dims, data } = feed;
  if (!ArrayBuffer.isView(data) || type.endsWith('int4'))
    throw new fl.FourlaneError(
      'unsupported',
      `run: input "${name}": ${type} tensors are not supported`,
    );
  return fl.tensor(data, { dtype: type as fl.DType, shape: dims });
}

function fromEngine(name: string, value: fl.ModelValue, target: Feed | null): Tensor {
  if (!(value instanceof fl.Tensor)) {
    throw new fl.FourlaneError(
      'unsupported',
      `run: output "${name}" is not a tensor; to read it, use Fourlane's loadModel`,
    );
  }
  const result = new Tensor(value.dtype as Tensor.Type, value.data(), [...value.shape]);
  if (target === null) return result;
  const describe = ({ type, dims }: Feed): string => `${type} [${dims.join()}]`;
  if (describe(target) !== describe(result))
    throw invalid(
      'run',
      `output "${name}" is ${describe(result)}, but the tensor for it is ${describe(target)}`,
    );
  const bytesOf = ({ data }: Feed): Uint8Array => {
    const { buffer, byteOffset, byteLength } = data as ArrayBufferView;
    return new Uint8Array(buffer, byteOffset, byteLength);
  };
  bytesOf(target).set(bytesOf(result));
  return target as Tensor;
}

/** A loaded ONNX model. */
export class InferenceSession {
  readonly inputNames: readonly string[];
  readonly outputNames: readonly string[];
  readonly inputMetadata: readonly InferenceSession.ValueMetadata[];
  readonly outputMetadata: readonly InferenceSession.ValueMetadata[];
  /** @internal Transformers.js 3 frees a session through this. */
  readonly handler = { dispose: (): Promise<void> => this.release() };

  private constructor(private readonly model: fl.Model<fl.ModelValue>) {
    this.inputNames = model.inputs.map(({ name }) => name);
    this.outputNames = model.outputs.map(({ name }) => name);
    this.inputMetadata = model.inputs.map(metadataOf);
    this.outputMetadata = model.outputs.map(metadataOf);
  }

  /** Loads a model from any source that `loadModel` takes. */
  static create(source: fl.Source, options?: Options): Promise<InferenceSession>;
  /** Loads a model from part of a buffer. */
  static create(
    buffer: ArrayBufferLike,
    byteOffset: number,
    byteLength?: number,
    options?: Options,
  ): Promise<InferenceSession>;
  static async create(
    source: fl.Source,
    ...rest: (number | Options | undefined)[]
  ): Promise<InferenceSession> {
    const [byteOffset, byteLength] = rest.filter((argument) => typeof argument === 'number') as (
      number | undefined
    )[];
    const options = rest.find((argument) => typeof argument === 'object') ?? {};
    const bytes =
      byteOffset === undefined
        ? source
        : new Uint8Array(source as ArrayBufferLike, byteOffset, byteLength);

    const threads = env.wasm.numThreads ?? options.intraOpNumThreads;
    // As in ONNX Runtime, the number is only a wish: an engine that is running keeps its own.
    if (threads) await fl.init({ threads }).catch(() => fl.init());
    const files = (options.externalData ?? []).map((file): [string, fl.Source] =>
      typeof file === 'string' ? [file, file] : [file.path, file.data],
    );
    return new InferenceSession(
      await fl.loadModel<fl.ModelValue>(bytes, {
        worker: env.wasm.proxy ?? false,
        sizes: options.freeDimensionOverrides,
        externalData: Object.fromEntries(files),
      }),
    );
  }

  /** Gives every output. */
  run(
    feeds: InferenceSession.FeedsType,
    options?: InferenceSession.RunOptions,
  ): Promise<InferenceSession.ReturnType>;
  /** Gives the outputs that `fetches` names. */
  run(
    feeds: InferenceSession.FeedsType,
    fetches: InferenceSession.FetchesType,
    options?: InferenceSession.RunOptions,
  ): Promise<InferenceSession.ReturnType>;
  async run(
    feeds: InferenceSession.FeedsType,
    second?: object,
    third?: object,
  ): Promise<InferenceSession.ReturnType> {
    const fetched = this.readFetches(second);
    const options: InferenceSession.RunOptions = (fetched ? third : second) ?? {};
    if (options.terminate) throw invalid('run', 'the terminate option is set');
    if (options.activeLoraAdapters?.length)
      throw new fl.FourlaneError('unsupported', 'run: LoRA adapters are not supported');

    const inputs: [string, fl.Tensor][] = [];
    let running;
    try {
      for (const [name, feed] of Object.entries(Object(feeds) as object))
        inputs.push([name, toEngine(name, feed)]);
      running = this.model.run(Object.fromEntries(inputs));
    } finally {
      for (const [, input] of inputs) input.dispose();
    }
    const outputs = await running;
    try {
      const targets = fetched ?? this.outputNames.map((name) => [name, null] as const);
      return Object.fromEntries(
        [...targets].map(([name, target]) => [name, fromEngine(name, outputs[name], target)]),
      );
    } finally {
      fl.dispose(outputs);
    }
  }

  /** Frees the model. */
  release(): Promise<void> {
    this.model.dispose();
    return Promise.resolve();
  }

  /** Does nothing; Fourlane has `model.profile`. */
  startProfiling(): void {
    return;
  }

  /** Does nothing. */
  endProfiling(): void {
    return;
  }

  /** Undefined if the argument is options instead, which an object that names no output is. */
  private readFetches(argument: object | undefined): Targets | undefined {
    if (Array.isArray(argument)) {
      if (argument.length === 0) throw invalid('run', 'fetches must not be empty');
      return new Map(
        argument.map((name: string) => {
          if (this.outputNames.includes(name)) return [name, null];
          throw invalid(
            'run',
            `there is no output "${name}"; the outputs are: ${this.outputNames.join(', ')}`,
          );
        }),
      );
    }
    const named = Object.entries(argument ?? {}).filter(
      ([name, target]) => this.outputNames.includes(name) && (target === null || isFeed(target)),
    );
    return named.length > 0 ? new Map(named) : undefined;
  }
}
