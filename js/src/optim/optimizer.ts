import {
  dispose,
  FourlaneError,
  mapTensors,
  scope,
  Tensor,
  tensor,
  tensorsOf,
  type UpdateSettings,
  valueAndGradOf,
  zeros,
} from 'fourlane';

import { copyState, type Stateful } from '../training/state.js';
import { clipByNorm, clipByValue } from './clipping.js';
import type { Schedule } from './schedules.js';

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

type Rule = Omit<UpdateSettings, 'learningRate' | 'weightDecay' | 'step'>;

function checked(name: string, value: number, below = Infinity): number {
  if (typeof value === 'number' && value >= 0 && value < below) return value;
  throw new FourlaneError(
    'invalid_argument',
    `${name} must be at least 0 and below ${below}, not ${value}`,
  );
}

// eslint-disable-next-line @typescript-eslint/no-empty-object-type, @typescript-eslint/no-unused-vars -- the symbol may not exist.
export interface Optimizer<Parameters> extends Disposable {}

/** Updates parameters in place. They are a tensor, or any nesting of arrays and plain objects. */
export abstract class Optimizer<Parameters = unknown> implements Stateful {
  learningRate: number | Schedule;
  /** How many steps it has taken. */
  steps = 0;
  private readonly tensors: Tensor[];
  private readonly slots: Tensor[][];

  protected constructor(
    readonly parameters: Parameters,
    private readonly options: OptimizerOptions &
      Required<Pick<OptimizerOptions, 'learningRate' | 'weightDecay'>>,
    private readonly rule: Rule,
    private readonly slotNames: readonly string[],
  ) {
    this.learningRate = options.learningRate;
    this.tensors = [...new Set(tensorsOf(parameters))];
    if (this.tensors.length === 0)
      throw new FourlaneError(
        'invalid_argument',
        'an optimiser needs tensors to train, such as module.parameters()',
      );
    for (const name of ['learningRate', 'clipNorm', 'clipValue'] as const) {
      if (typeof options[name] !== 'function') checked(name, options[name] ?? 0);
    }
    this.slots = this.tensors.map(({ shape, dtype }) =>
      slotNames.map(() => zeros(shape, { dtype: dtype === 'float64' ? dtype : 'float32' })),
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
      learningRate: checked('learningRate', rate),
      step: this.steps + 1,
    };
    const decays = this.tensors.map((x) =>
      checked('weightDecay', typeof weightDecay === 'function' ? weightDecay(x) : weightDecay),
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
    const slots = this.slots.flatMap((own, i) =>
      own.map((x, slot) => [`${i}.${this.slotNames[slot]}`, x] as const),
    );
    return { ...Object.fromEntries(slots), steps: tensor(BigInt(this.steps)) };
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

  /** Follows names, not order, and fails before anything has been updated. */
  private inOwnOrder(gradients: Parameters): Tensor[] {
    const found = new Map<Tensor, Tensor>();
    const match = (own: unknown, given: unknown, path: string): void => {
      if (!(own instanceof Tensor)) {
        if (tensorsOf(own).length === 0) return;
        const entries = (value: unknown): Map<unknown, unknown> =>
          new Map(value instanceof Map ? value : Object.entries(Object(value) as object));
        const theirs = entries(given);
        for (const [key, item] of entries(own))
          match(item, theirs.get(key), `${path}[${String(key)}]`);
      } else if (
        given instanceof Tensor &&
        !given.disposed &&
        given.shape.join() === own.shape.join()
      ) {
        found.set(own, given);
      } else {
        throw new FourlaneError(
          'shape_mismatch',
          `step: ${path} must be a live tensor of shape [${own.shape.join()}]`,
        );
      }
    };
    match(this.parameters, gradients, 'gradients');
    return mapTensors(this.tensors, (x) => found.get(x) as Tensor);
  }
}

Object.assign(Optimizer.prototype, {
  [(Symbol.dispose as symbol | undefined) ?? Symbol.for('Symbol.dispose')](this: Optimizer) {
    this.dispose();
  },
});

export interface SGDOptions extends OptimizerOptions {
  momentum?: number;
  nesterov?: boolean;
}

/** Gradient descent. The default learning rate is 0.01, without momentum. */
export class SGD<Parameters> extends Optimizer<Parameters> {
  constructor(parameters: Parameters, options: SGDOptions = {}) {
    const { learningRate = 0.01, weightDecay = 0, momentum = 0, nesterov = false } = options;
    const rule = {
      rule: nesterov && momentum !== 0 ? 'nesterov' : 'sgd',
      momentum: checked('momentum', momentum),
    } as const;
    super(
      parameters,
      { ...options, learningRate, weightDecay },
      rule,
      momentum === 0 ? [] : ['velocity'],
    );
  }
}

/** The default learning rate is 0.01, and epsilon 1e-10. */
export class Adagrad<Parameters> extends Optimizer<Parameters> {
  constructor(parameters: Parameters, options: OptimizerOptions & { epsilon?: number } = {}) {
    const { learningRate = 0.01, weightDecay = 0, epsilon = 1e-10 } = options;
    super(
      parameters,
      { ...options, learningRate, weightDecay },
      { rule: 'adagrad', epsilon: checked('epsilon', epsilon) },
      ['squares'],
    );
  }
}

export interface AdamOptions extends OptimizerOptions {
  /** The default is [0.9, 0.999]. */
  betas?: readonly [number, number];
  /** The default is 1e-8. */
  epsilon?: number;
}

function adamRule(
  rule: 'adam' | 'adamW',
  { betas = [0.9, 0.999], epsilon = 1e-8 }: AdamOptions,
): Rule {
  return {
    rule,
    momentum: checked('a beta', betas[0], 1),
    secondBeta: checked('a beta', betas[1], 1),
    epsilon: checked('epsilon', epsilon),
  };
}

/** The default learning rate is 0.001. Weight decay is added to the gradient. */
export class Adam<Parameters> extends Optimizer<Parameters> {
  constructor(parameters: Parameters, options: AdamOptions = {}) {
    const { learningRate = 1e-3, weightDecay = 0 } = options;
    super(parameters, { ...options, learningRate, weightDecay }, adamRule('adam', options), [
      'mean',
      'squares',
    ]);
  }
}

/** Adam with weight decay, by default 0.01, applied to the parameters directly. */
export class AdamW<Parameters> extends Optimizer<Parameters> {
  constructor(parameters: Parameters, options: AdamOptions = {}) {
    const { learningRate = 1e-3, weightDecay = 0.01 } = options;
    super(parameters, { ...options, learningRate, weightDecay }, adamRule('adamW', options), [
      'mean',
      'squares',
    ]);
  }
}
