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

export const add_ = binary('add');
export const sub_ = binary('sub');
export const mul_ = binary('mul');
export const div_ = binary('div');
export const truncDiv_ = binary('truncDiv');
export const floorDiv_ = binary('floorDiv');
export const mod_ = binary('mod');
export const fmod_ = binary('fmod');
export const pow_ = binary('pow');
export const maximum_ = binary('maximum');
export const minimum_ = binary('minimum');
export const eq_ = binary('eq');
export const ne_ = binary('ne');
export const lt_ = binary('lt');
export const le_ = binary('le');
export const gt_ = binary('gt');
export const ge_ = binary('ge');
export const logicalAnd_ = binary('logicalAnd');
export const logicalOr_ = binary('logicalOr');
export const logicalXor_ = binary('logicalXor');
export const bitwiseAnd_ = binary('bitwiseAnd');
export const bitwiseOr_ = binary('bitwiseOr');
export const bitwiseXor_ = binary('bitwiseXor');
export const leftShift_ = binary('leftShift');
export const rightShift_ = binary('rightShift');

export const logicalNot_ = unary('logicalNot');
export const bitwiseNot_ = unary('bitwiseNot');
export const neg_ = unary('neg');
export const abs_ = unary('abs');
export const sign_ = unary('sign');
export const floor_ = unary('floor');
export const ceil_ = unary('ceil');
export const round_ = unary('round');
export const trunc_ = unary('trunc');
export const square_ = unary('square');
export const reciprocal_ = unary('reciprocal');
export const sqrt_ = unary('sqrt');
export const rsqrt_ = unary('rsqrt');
export const exp_ = unary('exp');
export const log_ = unary('log');
export const sin_ = unary('sin');
export const cos_ = unary('cos');
export const tanh_ = unary('tanh');
export const sigmoid_ = unary('sigmoid');
export const relu_ = unary('relu');
export const silu_ = unary('silu');

export const clip_ = inPlace<[low: Operand, high: Operand]>('clip');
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
