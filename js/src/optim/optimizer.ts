import {
  dispose,
  FourlaneError,
  mapTensors,
  scope,
  type Tensor,
  tensor,
  type UpdateSettings,
  valueAndGradOf,
  zeros,
} from 'fourlane';

import { copyState, namedTensors, stateFrom, type Stateful } from '../training/state.js';
import { allowUsing } from '../using.js';
import { clipByNorm, clipByValue } from './clipping.js';
import { inRange, trainable, wideType } from './parameters.js';
import type { Schedule } from './schedules.js';

/** Options of every optimiser. One that is not known is an error. */
export interface OptimizerOptions {
  /** A number, or a function of the number of steps taken so far. */
  learningRate?: number | Schedule;
  /** A number, or a function that gives one for each parameter. */
  weightDecay?: number | ((parameter: Tensor) => number);
  /** Scales the gradients down if their norm, all taken together, is over this. */
  clipNorm?: number;
  /** Limits the size of each element of the gradients. This comes before `clipNorm`. */
  clipValue?: number;
}

export type Rule = Omit<UpdateSettings, 'learningRate' | 'weightDecay' | 'step'>;

export const COMMON_OPTIONS = ['learningRate', 'weightDecay', 'clipNorm', 'clipValue'] as const;

// eslint-disable-next-line @typescript-eslint/no-unused-vars -- it must match the class.
export interface Optimizer<Parameters> extends Disposable {}

/** Updates parameters in place. They are a tensor, or any nesting of arrays and plain objects. */
export abstract class Optimizer<Parameters = unknown> implements Stateful {
  /** A setting, like the other options: a checkpoint does not hold it, but does hold a schedule's step. */
  learningRate: number | Schedule;
  /** How many steps it has taken. */
  steps = 0;
  private readonly tensors: Tensor[];
  private readonly paths: Map<Tensor, string>;
  private readonly slots: Tensor[][];

  protected constructor(
    readonly parameters: Parameters,
    private readonly options: OptimizerOptions &
      Required<Pick<OptimizerOptions, 'learningRate' | 'weightDecay'>>,
    private readonly rule: Rule,
    private readonly slotNames: readonly string[],
  ) {
    this.learningRate = options.learningRate;
    this.paths = trainable('an optimiser', parameters);
    this.tensors = [...this.paths.keys()];
    for (const name of COMMON_OPTIONS) {
      if (typeof options[name] !== 'function') inRange(name, options[name] ?? 0);
    }
    this.slots = this.tensors.map((x) =>
      slotNames.map(() => zeros(x.shape, { dtype: wideType(x) })),
    );
  }

  /** Takes one step down the gradient of `loss`, and gives the loss before it. Temporaries are freed. */
  minimize(loss: () => Tensor): number {
    return scope(() => {
      const [value, gradients] = this.gradients(loss);
      this.step(gradients);
      return Number(value.item());
    });
  }

  /** The loss, and its gradient for the parameters. Unlike a step, this can be compiled. */
  gradients(loss: () => Tensor): [Tensor, Parameters] {
    return valueAndGradOf(this.parameters, loss);
  }

  /** Takes one step, with gradients that are nested like the parameters. */
  step(gradients: Parameters): void {
    const { clipValue, clipNorm, weightDecay } = this.options;
    const rate =
      typeof this.learningRate === 'function' ? this.learningRate(this.steps) : this.learningRate;
    const settings = {
      ...this.rule,
      learningRate: inRange('learningRate', rate),
      step: this.steps + 1,
    };
    const decays = this.tensors.map((x) =>
      inRange('weightDecay', typeof weightDecay === 'function' ? weightDecay(x) : weightDecay),
    );
    scope(() => {
      let list = this.inOwnOrder(gradients);
      if (clipValue !== undefined) list = clipByValue(list, clipValue);
      if (clipNorm !== undefined) list = clipByNorm(list, clipNorm);
      this.tensors.forEach((x, i) =>
        x.update_(list[i], this.slots[i], { ...settings, weightDecay: decays[i] }),
      );
    });
    this.steps++;
  }

  state(): Record<string, Tensor> {
    const slots = [...this.paths.values()].flatMap((path, i) =>
      this.slots[i].map((x, slot) => [`${path || '0'}.${this.slotNames[slot]}`, x] as const),
    );
    return stateFrom([...slots, ['steps', tensor(BigInt(this.steps))]]);
  }

  loadState(state: Readonly<Record<string, Tensor>>): void {
    scope(() => {
      const own = this.state();
      copyState(own, state);
      this.steps = Number(own.steps.item());
    });
  }

  /** Frees the optimiser's own state, and leaves the parameters. */
  dispose(): void {
    dispose(this.slots);
  }

  /** Follows names, not order, and sums the places of a shared parameter. It fails before any update. */
  private inOwnOrder(gradients: Parameters): Tensor[] {
    // Copying a nesting gives a branch that it has twice both its paths.
    const placesIn = (tree: Parameters): [string, Tensor][] =>
      Object.entries(namedTensors(mapTensors(tree, (x) => x)));
    const given = new Map(placesIn(gradients));
    const totals = new Map<Tensor, Tensor>();
    for (const [path, own] of placesIn(this.parameters)) {
      if (own.disposed)
        throw new FourlaneError('disposed', `step: the parameter "${path}" was disposed of`);
      const gradient = given.get(path);
      if (
        gradient === undefined ||
        gradient.disposed ||
        !gradient.dtype.includes('float') ||
        gradient.shape.join() !== own.shape.join()
      ) {
        throw new FourlaneError(
          'shape_mismatch',
          `step: the gradient "${path}" must be a live tensor of floats, of shape [${own.shape.join()}]`,
        );
      }
      totals.set(own, totals.get(own)?.add(gradient) ?? gradient);
    }
    return this.tensors.map((x) => totals.get(x) as Tensor);
  }
}

allowUsing(Optimizer.prototype);
