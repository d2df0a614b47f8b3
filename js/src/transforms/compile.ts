import { invalid, requireFunction } from '../errors.js';
import { classOf } from '../kinds.js';
import { active, isTransforming } from '../runtime/active.js';
import { type Engine, requireEngine } from '../runtime/engine.js';
import { callWith, passTensors, takeResults } from '../tensor/dispatch.js';
import { dispose, scope } from '../tensor/scope.js';
import { Tensor } from '../tensor/tensor.js';
import { DISPOSE } from '../using.js';
import { observingEngine, takeIds, viewWithId } from './ids.js';
import { isPlainObject, mapLeaves, mapTensors, tensorsOf } from './tree.js';

const MAX_TRACES = 16;

/** What `compile` gives. */
export interface Compiled<Args extends unknown[], Result> extends Disposable {
  (...args: Args): Result;
  /** What the latest call ran after optimisation, in order: for seeing what was fused. */
  readonly operations: readonly string[];
  /** Frees the traces. The function traces again if it is called. */
  dispose(): void;
}

/** Arguments of one kind: the same nesting, plain values, and tensor layouts. */
function signatureOf(value: unknown): string {
  if (value instanceof Tensor) return value.layout.signature;
  if (Array.isArray(value)) return `[${value.map(signatureOf).join()}]`;
  if (isPlainObject(value)) return `{${signatureOf(Object.entries(value))}`;
  if (classOf(value) === 'Map') return `<${signatureOf([...(value as Map<unknown, unknown>)])}`;
  if (typeof value === 'string') return JSON.stringify(value);
  if (Object(value) === value || typeof value === 'symbol') {
    // It could change between calls without a trace noticing.
    throw invalid(
      'compile',
      `an argument must be a tensor or a plain value, not ${classOf(value)}; capture it instead`,
    );
  }
  return Object.is(value, -0) ? '-0' : `${typeof value} ${String(value)}`;
}

type Setting = () => string | number | boolean;

/** Those of the function that is being traced. */
let tracedSettings: Set<Setting> | undefined;

/**
 * Gives `read()`. A compiled function that calls this keeps a trace for each value that `read` gives,
 * which is how it follows a module's `train` and `eval`. Pass the same function each time.
 */
export function retraceOn<Value extends ReturnType<Setting>>(read: () => Value): Value {
  tracedSettings?.add(read);
  return read();
}

interface Trace {
  handle: number;
  /** The result, with a disposed tensor in the place of each output. */
  template: unknown;
}

/** The traces of one function, from the least to the most recently used. */
class TraceCache {
  private readonly traces = new Map<string, Trace>();
  private host: Engine | undefined;
  latest: Trace | undefined;

  get(signature: string): Trace | undefined {
    const trace = this.traces.get(signature);
    if (trace !== undefined && trace !== this.latest) {
      this.traces.delete(signature);
      this.traces.set(signature, (this.latest = trace));
    }
    return trace;
  }

  add(host: Engine, signature: string, trace: Trace): void {
    this.host = host;
    host.onShutdown.add(this.clear);
    this.traces.set(signature, (this.latest = trace));
    this.trimTo(MAX_TRACES);
  }

  readonly clear = (): void => {
    this.trimTo(0);
    this.host?.onShutdown.delete(this.clear);
    this.host = this.latest = undefined;
  };

  private trimTo(count: number): void {
    for (const [signature, { handle }] of this.traces) {
      if (this.traces.size <= count) return;
      this.host?.native.destroyCompiled(handle);
      this.traces.delete(signature);
    }
  }
}

const forgotten = new FinalizationRegistry<TraceCache>((cache) => {
  cache.clear();
});

/** Runs `f` for real, and gives its trace and its outputs. */
function record<Args extends unknown[]>(
  host: Engine,
  f: (...args: Args) => unknown,
  args: Args,
  inputs: Tensor[],
  settings: Set<Setting>,
): [Trace, Tensor[]] {
  const trace = callWith(host, 'compile', inputs, () => host.native.startTrace(inputs.length));
  let outputs: Tensor[] = [];
  let template: unknown;
  active.isTracing = true;
  tracedSettings = settings;
  try {
    const ids = takeIds(host, inputs.length);
    // All that `f` made is disposed of before compiling, which tells its constants from what it captures.
    outputs = scope(() => {
      const result = f(...mapTensors(args, (x, i) => viewWithId(x, ids[i], 'compile')));
      template = mapLeaves(result, (leaf) => {
        if (leaf instanceof Tensor) return viewWithId(leaf, 0, 'compile');
        if (Object(leaf) !== leaf) return leaf;
        throw invalid(
          'compile',
          `the function must return tensors or plain values, not ${classOf(leaf)}`,
        );
      });
      return takeResults(
        host,
        host.native.finishTrace(trace, passTensors(host, 'compile', tensorsOf(result))),
      );
    });
    return [{ handle: host.check(host.native.compileTrace(trace)), template }, outputs];
  } catch (error) {
    dispose(outputs);
    throw error;
  } finally {
    active.isTracing = false;
    tracedSettings = undefined;
    host.native.destroyTrace(trace);
  }
}

/**
 * Makes a function that does what `f` does as one fused graph. `f` itself runs only for each new
 * kind of arguments, so whatever else it reads from JavaScript is fixed then, except through
 * `retraceOn`. Tensors that it captures are
 * read afresh on each call, and its writes in place and random draws are repeated.
 */
export function compile<Args extends unknown[] = Tensor[], Result = Tensor>(
  f: (...args: Args) => Result,
): Compiled<Args, Result> {
  requireFunction('compile', f);
  const cache = new TraceCache();
  const settings = new Set<Setting>();
  const keyOf = (args: Args): string =>
    signatureOf(settings.size === 0 ? args : [args, Array.from(settings, (read) => read())]);
  const compiled = (...args: Args): Result => {
    if (isTransforming()) return scope(() => f(...args));
    const host = observingEngine();
    const inputs = tensorsOf(args);
    let trace = cache.get(keyOf(args));
    let outputs: Tensor[];
    if (trace === undefined) {
      [trace, outputs] = record(host, f, args, inputs, settings);
      cache.add(host, keyOf(args), trace);
    } else {
      outputs = takeResults(
        host,
        host.native.runCompiled(trace.handle, passTensors(host, 'compile', inputs)),
      );
    }
    return mapTensors(trace.template, (_, i) => outputs[i]) as Result;
  };
  const operations = (): string[] => {
    if (cache.latest === undefined) return [];
    const host = requireEngine();
    return host.takeJson(host.native.describeCompiled(cache.latest.handle)) as string[];
  };
  forgotten.register(compiled, cache);
  Object.assign(compiled, { dispose: cache.clear, [DISPOSE]: cache.clear });
  return Object.defineProperty(compiled, 'operations', { get: operations }) as Compiled<
    Args,
    Result
  >;
}
