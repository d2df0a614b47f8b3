// Checks and conversions for the arguments of ops.

import { invalid } from '../errors.js';
import { classOf, isList } from '../kinds.js';
import { tensor } from '../tensor/create.js';
import { type Argument, type Attribute, notATensor, type Op } from '../tensor/dispatch.js';
import { lend } from '../tensor/temporaries.js';
import { Tensor } from '../tensor/tensor.js';

/** A tensor, or a scalar that takes the dtype of the tensor beside it. */
export type Operand = Tensor | number | bigint | boolean;

export function shapeOf(user: string, x: Tensor): readonly number[] {
  if (!(x instanceof Tensor)) throw notATensor(user, x);
  return x.layout.sizes;
}

/** The axis counted from the first. */
export function axisOf(user: string, x: Tensor, axis: number): number {
  const rank = shapeOf(user, x).length;
  if (!Number.isInteger(axis) || axis < -rank || axis >= rank)
    throw invalid(user, `axis ${axis} is out of range for ${rank} axes`);
  return axis < 0 ? axis + rank : axis;
}

/** The position of `name` among `names`, which is the engine's number for it. */
export function choice<Name extends string>(
  user: string,
  names: readonly Name[],
  name: Name,
): number {
  const index = names.indexOf(name);
  if (index < 0) throw invalid(user, `"${name}" is not one of ${names.join(', ')}`);
  return index;
}

/** Catches a value that was passed where an object of options belongs, and would be ignored. */
export function optionsOf<Options extends object>(
  user: string,
  options: Options | undefined,
): Partial<Options> {
  if (options === undefined) return {};
  const kind = options instanceof Tensor ? 'a tensor' : classOf(options);
  if (kind !== 'Object') throw invalid(user, `expected an object of options, not ${kind}`);
  return options;
}

/** For an op that goes through a list before the engine can check it. */
export function requireNumberOrArray(user: string, name: string, value: unknown): void {
  if (typeof value !== 'number' && !isList(value))
    throw invalid(user, `${name} must be a number or an array, not ${classOf(value)}`);
}

export function tensorList(user: string, tensors: readonly Tensor[]): readonly Tensor[] {
  if (classOf(tensors) !== 'Array')
    throw invalid(user, `expected an array of tensors, not ${classOf(tensors)}`);
  return tensors;
}

export function isDirect(operand: Operand | Argument): operand is Argument {
  return typeof operand !== 'bigint' && typeof operand !== 'boolean';
}

/** Makes tensors of the scalars that a number cannot stand for, or of all if they `standAlone`. */
export function applyToScalars(
  primitive: Op,
  operands: readonly (Operand | Argument)[],
  attributes?: readonly Attribute[],
  standAlone = false,
): Tensor {
  if (!standAlone && operands.every(isDirect)) return primitive.apply(operands, attributes);
  const made: Tensor[] = [];
  const convert = (operand: Operand | Argument): Argument => {
    if (isDirect(operand) && !(standAlone && typeof operand === 'number')) return operand;
    if (typeof operand === 'bigint' && !standAlone && Number.isSafeInteger(Number(operand)))
      return Number(operand);
    const isUnsigned =
      typeof operand === 'bigint' &&
      (operand >= 2n ** 63n ||
        operands.some((other) => other instanceof Tensor && other.dtype === 'uint64'));
    made.push(tensor(operand, { dtype: isUnsigned ? 'uint64' : undefined }));
    return made[made.length - 1];
  };
  return lend(made, () => primitive.apply(operands.map(convert), attributes));
}
