import { dispose, FourlaneError, scope, type Tensor, tensor, tensorsOf } from 'fourlane';

import { copyState, type Stateful } from '../training/state.js';

/** A running average of parameters, which often generalises better than their last values. */
export class WeightAverage implements Stateful {
  /** How many values it has averaged. */
  count = 0;
  private readonly parameters: Tensor[];
  private readonly averages: Tensor[];
  private readonly decay: number | undefined;

  /** With `decay`, the average is exponential. Without it, all updates count alike. */
  constructor(parameters: unknown, { decay }: { decay?: number } = {}) {
    if (decay !== undefined && !(decay >= 0 && decay <= 1))
      throw new FourlaneError('invalid_argument', `decay must be from 0 to 1, not ${decay}`);
    this.parameters = [...new Set(tensorsOf(parameters))];
    this.averages = scope(() =>
      this.parameters.map((x) => x.cast(x.dtype === 'float64' ? x.dtype : 'float32').clone()),
    );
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
    return { ...Object.fromEntries(this.averages.entries()), count: tensor(BigInt(this.count)) };
  }

  loadState(state: Readonly<Record<string, Tensor>>): void {
    scope(() => {
      copyState(this.state(), state);
      this.count = Number(state.count.item());
    });
  }

  dispose(): void {
    dispose(this.averages);
  }
}
