import { ARRAY_CLASSES } from '../dtype.js';
import { invalid } from '../errors.js';
import { tensor } from '../tensor/create.js';
import { keep, scope } from '../tensor/scope.js';
import { lend } from '../tensor/temporaries.js';
import type { Tensor } from '../tensor/tensor.js';
import { allowUsing } from '../using.js';
import type { RunOptions } from './model.js';
import { Owner } from './owner.js';
import type { Port, StreamStep } from './session.js';
import { flatten, type ModelInputs, type ModelValue, unflatten } from './values.js';

/** Options of a model's `stream`. */
export interface StreamOptions {
  /** For each input that holds state, the output that gives its next value. */
  feedback: Readonly<Record<string, string>>;
  /** The first values of those inputs. The default is zeros, an empty sequence, or an absent optional. */
  initial?: ModelInputs;
}

interface Ports {
  readonly inputs: readonly Port[];
  readonly outputs: readonly Port[];
}

let nextId = 1;

function portNamed(ports: readonly Port[], kind: string, name: string): Port {
  const found = ports.find((port) => port.name === name);
  if (found !== undefined) return found;
  throw invalid(
    'stream',
    `there is no ${kind} "${name}"; the ${kind}s are: ${ports.map((port) => port.name).join(', ')}`,
  );
}

function readFeedback(model: Ports, feedback: unknown): { input: Port; output: Port }[] {
  if (typeof feedback !== 'object' || feedback === null)
    throw invalid('stream', 'feedback must be an object that maps inputs to outputs');
  const kindOf = ({ dtype, sequence }: Port): string =>
    sequence ? `a sequence of ${dtype}` : dtype;
  return Object.entries(feedback as StreamOptions['feedback']).map(([inputName, outputName]) => {
    const input = portNamed(model.inputs, 'input', inputName);
    const output = portNamed(model.outputs, 'output', outputName);
    if (kindOf(input) !== kindOf(output))
      throw invalid(
        'stream',
        `input "${inputName}" is ${kindOf(input)}, but output "${outputName}" is ${kindOf(output)}`,
      );
    return { input, output };
  });
}

function defaultState({ name, dtype, shape, sequence, optional }: Port): ModelValue {
  if (optional) return null;
  if (sequence) return [];
  if (!shape?.every((size) => typeof size === 'number'))
    throw invalid('stream', `the shape of input "${name}" may vary, so it needs an initial value`);
  const zeros = new ARRAY_CLASSES[dtype](shape.reduce((count, size) => count * size, 1));
  return tensor(zeros, { dtype, shape });
}

// eslint-disable-next-line @typescript-eslint/no-unused-vars -- it must match the class.
export interface Stream<Output extends ModelValue = Tensor> extends Disposable {}

/**
 * A series of runs whose state stays where the model is. Make one with `model.stream`.
 * A call that fails or is cancelled leaves the state as it was.
 */
export class Stream<Output extends ModelValue = Tensor> {
  /** The model's inputs and outputs that are not fed back. */
  readonly inputs: readonly Port[];
  readonly outputs: readonly Port[];

  private readonly id = nextId++;
  private readonly owner: Owner;
  private stepCount = 0;
  private lastGoodStep = 0;
  private pendingCount = 0;
  /** Settles once every call so far has. Undefined if they all have. */
  private busy: Promise<unknown> | undefined;

  /** @internal */
  constructor(parent: Owner, model: Ports, options: StreamOptions) {
    const session = parent.liveSession('stream');
    const { feedback, initial = {} } = Object(options) as StreamOptions;
    const links = readFeedback(model, feedback);
    this.inputs = model.inputs.filter((port) => !links.some(({ input }) => input === port));
    this.outputs = model.outputs.filter((port) => !links.some(({ output }) => output === port));

    const pairs = links.flatMap(({ input, output }) => [
      model.outputs.indexOf(output),
      model.inputs.indexOf(input),
    ]);
    const fed = links.map(({ input }) => input);
    scope(() => {
      const defaults = fed
        .filter(({ name }) => !Object.hasOwn(Object(initial) as object, name))
        .map((port) => [port.name, defaultState(port)] as const);
      const state = flatten('stream: initial', fed, {
        ...Object.fromEntries(defaults),
        ...initial,
      });
      session.openStream(this.id, [tensor(Uint32Array.from(pairs)), ...state]);
    });
    this.owner = new Owner('stream', session, session.closeStream.bind(session, this.id), parent);
  }

  /** Like `model.run`. Calls that overlap run in the order in which they were made. */
  run(inputs: ModelInputs, { signal, checkNaN }: RunOptions = {}): Promise<Record<string, Output>> {
    const earlier = this.busy;
    const step = ++this.stepCount;
    const result = this.owner
      .call('run', signal, async (session, cancellation) => {
        const tensors = flatten('run', this.inputs, inputs);
        if (earlier !== undefined) {
          keep(tensors);
          await cancellation.race(earlier).catch(() => undefined);
        }
        return lend(tensors, () => {
          cancellation.throwIfCancelled();
          return session.run(tensors, { checkNaN, streamStep: this.describe(step) }, cancellation);
        });
      })
      .then((outputs) => this.accept(step, outputs));
    this.stayBusy(result);
    return result;
  }

  /** Like `model.runSync`. No call of `run` may be under way. */
  runSync(
    inputs: ModelInputs,
    { checkNaN }: Omit<RunOptions, 'signal'> = {},
  ): Record<string, Output> {
    const session = this.owner.liveSession('runSync');
    if (this.busy !== undefined) throw invalid('runSync', 'a run of this stream has not finished');
    const step = ++this.stepCount;
    const outputs = lend(flatten('runSync', this.inputs, inputs), (tensors) =>
      session.runSync(tensors, { checkNaN, streamStep: this.describe(step) }),
    );
    return this.accept(step, outputs);
  }

  /** Goes back to the initial state, once the calls so far have finished. */
  reset(): void {
    const session = this.owner.liveSession('reset');
    const resetNow = (): void => {
      session.resetStream(this.id);
    };
    if (this.busy === undefined) resetNow();
    else this.stayBusy(this.busy.then(resetNow));
  }

  /** Frees the state. Runs that have not finished reject. A second call does nothing. */
  dispose(): void {
    this.owner.dispose();
  }

  private describe(step: number): StreamStep {
    return { stream: this.id, step, follows: this.lastGoodStep };
  }

  private accept(step: number, outputs: Tensor[]): Record<string, Output> {
    this.lastGoodStep = step;
    return unflatten(this.outputs, outputs) as Record<string, Output>;
  }

  private stayBusy(work: Promise<unknown>): void {
    const earlier = this.busy;
    // This is the first to hear that the work has settled, so its caller finds the stream idle.
    const settle = (): unknown => {
      if (--this.pendingCount === 0) this.busy = undefined;
      return earlier;
    };
    this.pendingCount++;
    this.busy = work.then(settle, settle);
  }
}

allowUsing(Stream.prototype);
