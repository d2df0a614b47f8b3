import { invalid } from '../errors.js';
import { lend } from '../tensor/temporaries.js';
import type { Tensor } from '../tensor/tensor.js';
import { allowUsing } from '../using.js';
import { Owner } from './owner.js';
import { Profile } from './profile.js';
import type { Description, Port, Session } from './session.js';
import { Stream, type StreamOptions } from './stream.js';
import { flatten, type ModelInputs, type ModelValue, unflatten } from './values.js';

export type { Port };

/** Options of a model's `run`. */
export interface RunOptions {
  /** Stops the run between two operators. The call rejects with the signal's reason. */
  signal?: AbortSignal;
  /** Fails at the first node whose result holds NaN, with an error that names it. */
  checkNaN?: boolean;
}

/** Options of a model's `profile`. */
export interface ProfileOptions extends Pick<RunOptions, 'signal'> {
  /** Each node is given its least time in so many runs. The default is 5. */
  runs?: number;
}

const MAX_PROFILE_RUNS = 1000;

// eslint-disable-next-line @typescript-eslint/no-unused-vars -- it must match the class.
export interface Model<Output extends ModelValue = Tensor> extends Disposable {}

/** A loaded model. Make one with `loadModel`. `Output` is the type of the values that it gives. */
export class Model<Output extends ModelValue = Tensor> {
  readonly inputs: readonly Port[];
  readonly outputs: readonly Port[];
  /** What the model runs after optimisation, in order: for seeing what was fused. */
  readonly operations: readonly string[];
  private readonly owner: Owner;

  /** @internal */
  constructor(session: Session, description: Description) {
    this.inputs = Object.freeze(description.inputs);
    this.outputs = Object.freeze(description.outputs);
    this.operations = description.operations;
    this.owner = new Owner('model', session, session.dispose.bind(session));
  }

  /** Runs the model on values named as in `inputs`, which it only borrows. Calls that overlap take turns. */
  run(inputs: ModelInputs, { signal, checkNaN }: RunOptions = {}): Promise<Record<string, Output>> {
    return this.owner.call('run', signal, async (session, cancellation) => {
      const outputs = await lend(flatten('run', this.inputs, inputs), (tensors) =>
        session.run(tensors, { checkNaN }, cancellation),
      );
      return unflatten(this.outputs, outputs) as Record<string, Output>;
    });
  }

  /** Like `run`, but it keeps the thread until it is done. The model must not be in the worker. */
  runSync(
    inputs: ModelInputs,
    { checkNaN }: Omit<RunOptions, 'signal'> = {},
  ): Record<string, Output> {
    const session = this.owner.liveSession('runSync');
    const outputs = lend(flatten('runSync', this.inputs, inputs), (tensors) =>
      session.runSync(tensors, { checkNaN }),
    );
    return unflatten(this.outputs, outputs) as Record<string, Output>;
  }

  /** Begins a series of runs in which some outputs are the next run's inputs. */
  stream(options: StreamOptions): Stream<Output> {
    return new Stream(this.owner, this, options);
  }

  /** Runs the model a few times, and reports the time of each node. */
  profile(inputs: ModelInputs, { signal, runs = 5 }: ProfileOptions = {}): Promise<Profile> {
    return this.owner.call('profile', signal, async (session, cancellation) => {
      if (!Number.isInteger(runs) || runs < 1 || runs > MAX_PROFILE_RUNS)
        throw invalid('profile', `runs must be from 1 to ${MAX_PROFILE_RUNS}, not ${runs}`);
      const timings = await lend(flatten('profile', this.inputs, inputs), (tensors) =>
        session.profile(tensors, runs, cancellation),
      );
      return new Profile(timings.runs, timings.limitGflops);
    });
  }

  /** Frees the model and its streams. Runs that have not finished reject. A second call does nothing. */
  dispose(): void {
    this.owner.dispose();
  }
}

allowUsing(Model.prototype);
