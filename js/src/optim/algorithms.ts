import { FourlaneError } from 'fourlane';

import { COMMON_OPTIONS, Optimizer, type OptimizerOptions, type Rule } from './optimizer.js';
import { inRange } from './parameters.js';

/** Other libraries have other names, such as `lr`, and ignoring one would train at the wrong rate. */
function checkOptions(options: unknown, own: readonly string[]): void {
  if (typeof options !== 'object' || options === null)
    throw new FourlaneError(
      'invalid_argument',
      'an optimiser takes an object of options, such as { learningRate }',
    );
  const known = [...COMMON_OPTIONS, ...own];
  const unknown = Object.keys(options).find((name) => !known.includes(name));
  if (unknown !== undefined)
    throw new FourlaneError(
      'invalid_argument',
      `this optimiser has no option "${unknown}", only ${known.join(', ')}`,
    );
}

/** Options of `SGD`. */
export interface SGDOptions extends OptimizerOptions {
  /** The default is 0. */
  momentum?: number;
  /** It counts only with momentum. The default is false. */
  nesterov?: boolean;
}

/** Gradient descent. The default learning rate is 0.01, without momentum. */
export class SGD<Parameters> extends Optimizer<Parameters> {
  constructor(parameters: Parameters, options: SGDOptions = {}) {
    checkOptions(options, ['momentum', 'nesterov']);
    const { learningRate = 0.01, weightDecay = 0, momentum = 0, nesterov = false } = options;
    const rule = {
      rule: nesterov && momentum !== 0 ? 'nesterov' : 'sgd',
      momentum: inRange('momentum', momentum),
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
    checkOptions(options, ['epsilon']);
    const { learningRate = 0.01, weightDecay = 0, epsilon = 1e-10 } = options;
    super(
      parameters,
      { ...options, learningRate, weightDecay },
      { rule: 'adagrad', epsilon: inRange('epsilon', epsilon) },
      ['squares'],
    );
  }
}

/** Options of `Adam` and `AdamW`. */
export interface AdamOptions extends OptimizerOptions {
  /** The default is [0.9, 0.999]. */
  betas?: readonly [number, number];
  /** The default is 1e-8. */
  epsilon?: number;
}

function adamRule(rule: 'adam' | 'adamW', options: AdamOptions): Rule {
  checkOptions(options, ['betas', 'epsilon']);
  const { betas = [0.9, 0.999], epsilon = 1e-8 } = options;
  return {
    rule,
    momentum: inRange('a beta', betas[0], 1),
    secondBeta: inRange('a beta', betas[1], 1),
    epsilon: inRange('epsilon', epsilon),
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
