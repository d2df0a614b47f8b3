import { classOf, FourlaneError } from '../errors.js';
import { DISPOSE, Tensor } from '../tensor/tensor.js';
import { type Cancellation, withSignal } from './cancellation.js';
import { Profile } from './profile.js';
import type { Description, Port, Session } from './session.js';

export type { Port };

export interface RunOptions {
  /** Stops the run between two operators. The call rejects with the signal's reason. */
  signal?: AbortSignal;
  /** Rejects at the first node whose result holds NaN, with an error that names it. */
  checkNaN?: boolean;
}

export interface ProfileOptions extends Pick<RunOptions, 'signal'> {
  /** Each node is given its least time in so many runs. The default is 5. */
  runs?: number;
}

const MAX_PROFILE_RUNS = 1000;

const forgotten = new FinalizationRegistry<Session>((session) => {
  session.dispose();
});

// eslint-disable-next-line @typescript-eslint/no-empty-object-type -- the symbol may not exist.
export interface Model extends Disposable {}

/** A loaded model. Make one with `loadModel`. */
export class Model {
  readonly inputs: readonly Port[];
  readonly outputs: readonly Port[];
  /** What the model runs after optimisation, in order: for seeing what was fused. */
  readonly operations: readonly string[];
  private session: Session | null;
  private readonly running = new Set<Cancellation>();

  /** @internal */
  constructor(session: Session, description: Description) {
    this.inputs = Object.freeze(description.inputs);
    this.outputs = Object.freeze(description.outputs);
    this.operations = description.operations;
    this.session = session;
    forgotten.register(this, session, this);
  }

  /** Runs the model on tensors named as in `inputs`, which it only borrows. Calls that overlap take turns. */
  run(
    inputs: Readonly<Record<string, Tensor>>,
    { signal, checkNaN }: RunOptions = {},
  ): Promise<Record<string, Tensor>> {
    return this.call(signal, async (session, cancellation) => {
      const outputs = await session.run(this.inPortOrder(inputs), { checkNaN }, cancellation);
      return Object.fromEntries(this.outputs.map(({ name }, index) => [name, outputs[index]]));
    });
  }

  /** Runs the model a few times, and reports the time of each node. */
  profile(
    inputs: Readonly<Record<string, Tensor>>,
    { signal, runs = 5 }: ProfileOptions = {},
  ): Promise<Profile> {
    return this.call(signal, async (session, cancellation) => {
      if (!Number.isInteger(runs) || runs < 1 || runs > MAX_PROFILE_RUNS)
        throw new FourlaneError(
          'invalid_argument',
          `profile: runs must be from 1 to ${MAX_PROFILE_RUNS}, not ${runs}`,
        );
      const timings = await session.profile(this.inPortOrder(inputs), runs, cancellation);
      return new Profile(timings.runs, timings.limitGflops);
    });
  }

  /** Frees the model. Runs that have not finished reject. A second call does nothing. */
  dispose(): void {
    for (const run of this.running)
      run.cancel(new FourlaneError('disposed', 'run: the model was disposed of'));
    forgotten.unregister(this);
    this.session?.dispose();
    this.session = null;
  }

  private call<T>(
    signal: AbortSignal | undefined,
    work: (session: Session, cancellation: Cancellation) => Promise<T>,
  ): Promise<T> {
    return withSignal(signal, async (cancellation) => {
      if (this.session === null)
        throw new FourlaneError('disposed', 'run: the model was disposed of');
      this.running.add(cancellation);
      try {
        return await work(this.session, cancellation);
      } finally {
        this.running.delete(cancellation);
      }
    });
  }

  private inPortOrder(inputs: Readonly<Record<string, unknown>>): Tensor[] {
    const given = new Map(Object.entries(Object(inputs) as object));
    const invalid = (problem: string): FourlaneError =>
      new FourlaneError(
        'invalid_argument',
        `run: ${problem}; the model's inputs are: ${this.inputs.map(({ name }) => name).join(', ')}`,
      );
    const tensors = this.inputs.map(({ name }) => {
      const input: unknown = given.get(name);
      if (input === undefined) throw invalid(`input "${name}" is missing`);
      if (!(input instanceof Tensor))
        throw invalid(`input "${name}" must be a tensor, not ${classOf(input)}`);
      given.delete(name);
      return input;
    });
    for (const name of given.keys()) throw invalid(`there is no input "${name}"`);
    return tensors;
  }
}

Object.assign(Model.prototype, {
  [DISPOSE](this: Model) {
    this.dispose();
  },
});
