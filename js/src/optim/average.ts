import { dispose, FourlaneError, scope, type Tensor, tensor } from 'fourlane';

import { copyState, stateFrom, type Stateful } from '../training/state.js';
import { allowUsing } from '../using.js';
import { trainable, wideType } from './parameters.js';

export interface WeightAverage extends Disposable {}

/** A running average of parameters, which often generalises better than their last values. */
export class WeightAverage implements Stateful {
  /** How many values it has averaged. */
  count = 0;
  private readonly parameters: Tensor[];
  private readonly paths: string[];
  private readonly averages: Tensor[];
  private readonly decay: number | undefined;

  /** With `decay`, the average is exponential. Without it, all updates count alike. */
  constructor(parameters: unknown, { decay }: { decay?: number } = {}) {
    if (decay !== undefined && !(decay >= 0 && decay <= 1))
      throw new FourlaneError('invalid_argument', `decay must be from 0 to 1, not ${decay}`);
    const paths = trainable('WeightAverage', parameters);
    this.parameters = [...paths.keys()];
    this.paths = [...paths.values()];
    this.averages = scope(() => this.parameters.map((x) => x.cast(wideType(x)).clone()));
    this.decay = decay;
  }

  /** Takes the parameters' current values into the average. */
  update(): void {
    const weight =
      this.decay === undefined || this.count === 0 ? 1 / (this.count + 1) : 1 - this.decay;
    scope(() => {
      this.averages.forEach((average, i) =>
        average.lerp_(this.parameters[i].cast(average.dtype), weight),
      );
    });
    this.count++;
  }

  /** Sets the parameters to their averages. */
  apply(): void {
    this.parameters.forEach((x, i) => x.copy_(this.averages[i]));
  }

  /** Calls `body` with the parameters set to their averages, and then puts them back. */
  use<Result>(body: () => Result): Result {
    const current = this.parameters.map((x) => x.clone());
    try {
      this.apply();
      return scope(body);
    } finally {
      this.parameters.forEach((x, i) => x.copy_(current[i]));
      dispose(current);
    }
  }

  state(): Record<string, Tensor> {
    const averages = this.paths.map(
      (path, i) => [`${path || '0'}.average`, this.averages[i]] as const,
    );
    return stateFrom([...averages, ['count', tensor(BigInt(this.count))]]);
  }

  loadState(state: Readonly<Record<string, Tensor>>): void {
    scope(() => {
      copyState(this.state(), state);
      this.count = Number(state.count.item());
    });
  }

  /** Frees the averages, and leaves the parameters. */
  dispose(): void {
    dispose(this.averages);
  }
}

allowUsing(WeightAverage.prototype);
