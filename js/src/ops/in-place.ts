// Ops that write to their first argument, which they return. All its views see the change. The
// result must keep its shape, and a floating one cannot be written to integers.

import { invalid } from '../errors.js';
import { active } from '../runtime/active.js';
import { type Attribute, op } from '../tensor/dispatch.js';
import type { Tensor } from '../tensor/tensor.js';
import { applyToScalars, choice, type Operand, shapeOf } from './arguments.js';

function write(
  user: string,
  name: string,
  x: Tensor,
  operands: readonly Operand[],
  attributes?: readonly Attribute[],
): Tensor {
  shapeOf(user, x);
  applyToScalars(op(name), [x, ...operands], attributes).dispose();
  return x;
}

function inPlace<Operands extends Operand[]>(
  name: string,
): (x: Tensor, ...operands: Operands) => Tensor {
  return (x, ...operands) => write(`${name}_`, 'inPlace', x, operands, [op(name).id]);
}

const unary = inPlace<[]>;
const binary = inPlace<[other: Operand]>;

/** `add`, in place. */
export const add_ = binary('add');
/** `sub`, in place. */
export const sub_ = binary('sub');
/** `mul`, in place. */
export const mul_ = binary('mul');
/** `div`, in place. */
export const div_ = binary('div');
/** `truncDiv`, in place. */
export const truncDiv_ = binary('truncDiv');
/** `floorDiv`, in place. */
export const floorDiv_ = binary('floorDiv');
/** `mod`, in place. */
export const mod_ = binary('mod');
/** `fmod`, in place. */
export const fmod_ = binary('fmod');
/** `pow`, in place. */
export const pow_ = binary('pow');
/** `maximum`, in place. */
export const maximum_ = binary('maximum');
/** `minimum`, in place. */
export const minimum_ = binary('minimum');
/** `eq`, in place. */
export const eq_ = binary('eq');
/** `ne`, in place. */
export const ne_ = binary('ne');
/** `lt`, in place. */
export const lt_ = binary('lt');
/** `le`, in place. */
export const le_ = binary('le');
/** `gt`, in place. */
export const gt_ = binary('gt');
/** `ge`, in place. */
export const ge_ = binary('ge');
/** `logicalAnd`, in place. */
export const logicalAnd_ = binary('logicalAnd');
/** `logicalOr`, in place. */
export const logicalOr_ = binary('logicalOr');
/** `logicalXor`, in place. */
export const logicalXor_ = binary('logicalXor');
/** `bitwiseAnd`, in place. */
export const bitwiseAnd_ = binary('bitwiseAnd');
/** `bitwiseOr`, in place. */
export const bitwiseOr_ = binary('bitwiseOr');
/** `bitwiseXor`, in place. */
export const bitwiseXor_ = binary('bitwiseXor');
/** `leftShift`, in place. */
export const leftShift_ = binary('leftShift');
/** `rightShift`, in place. */
export const rightShift_ = binary('rightShift');

/** `logicalNot`, in place. */
export const logicalNot_ = unary('logicalNot');
/** `bitwiseNot`, in place. */
export const bitwiseNot_ = unary('bitwiseNot');
/** `neg`, in place. */
export const neg_ = unary('neg');
/** `abs`, in place. */
export const abs_ = unary('abs');
/** `sign`, in place. */
export const sign_ = unary('sign');
/** `floor`, in place. */
export const floor_ = unary('floor');
/** `ceil`, in place. */
export const ceil_ = unary('ceil');
/** `round`, in place. */
export const round_ = unary('round');
/** `trunc`, in place. */
export const trunc_ = unary('trunc');
/** `square`, in place. */
export const square_ = unary('square');
/** `reciprocal`, in place. */
export const reciprocal_ = unary('reciprocal');
/** `sqrt`, in place. */
export const sqrt_ = unary('sqrt');
/** `rsqrt`, in place. */
export const rsqrt_ = unary('rsqrt');
/** `exp`, in place. */
export const exp_ = unary('exp');
/** `log`, in place. */
export const log_ = unary('log');
/** `sin`, in place. */
export const sin_ = unary('sin');
/** `cos`, in place. */
export const cos_ = unary('cos');
/** `tanh`, in place. */
export const tanh_ = unary('tanh');
/** `sigmoid`, in place. */
export const sigmoid_ = unary('sigmoid');
/** `relu`, in place. */
export const relu_ = unary('relu');
/** `silu`, in place. */
export const silu_ = unary('silu');

/** `clip`, in place. */
export const clip_ = inPlace<[low: Operand, high: Operand]>('clip');
/** `lerp`, in place. */
export const lerp_ = inPlace<[end: Operand, weight: Operand]>('lerp');

/** Copies `source`, broadcast and converted, into `x`. The two may overlap. */
export function copy_(x: Tensor, source: Tensor): Tensor {
  shapeOf('copy_', source);
  return write('copy_', 'assign', x, [source]);
}

/** Sets every element. */
export function fill_(x: Tensor, value: Operand): Tensor {
  return write('fill_', 'assign', x, [value]);
}

/** In the order of the engine's `UpdateRule`. */
const RULES = ['sgd', 'nesterov', 'adagrad', 'adam', 'adamW'] as const;

/** The rule and the numbers for one `update_`. */
export interface UpdateSettings {
  rule: (typeof RULES)[number];
  learningRate: number;
  weightDecay?: number;
  /** SGD's momentum, or Adam's first beta. */
  momentum?: number;
  secondBeta?: number;
  epsilon?: number;
  /** Counted from 1. */
  step?: number;
}

/**
 * One fused step of an optimiser, on which fourlane/optim is built. `state` starts at zero: two
 * tensors for Adam, one for Adagrad and for momentum, and otherwise none.
 */
export function update_(
  parameter: Tensor,
  gradient: Tensor,
  state: readonly Tensor[],
  settings: UpdateSettings,
): Tensor {
  if (active.isTracing)
    throw invalid(
      'compile',
      "a trace would fix the optimiser's step count and learning rate; compile the gradients, and take the step outside",
    );
  const {
    rule,
    learningRate,
    weightDecay = 0,
    momentum = 0,
    secondBeta = 0,
    epsilon = 0,
    step = 1,
  } = settings;
  return write(
    'update_',
    'update',
    parameter,
    [gradient, ...state],
    [
      choice('update_', RULES, rule),
      learningRate,
      weightDecay,
      momentum,
      secondBeta,
      epsilon,
      step,
    ],
  );
}
