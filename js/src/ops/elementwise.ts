import { tensor } from '../tensor/create.js';
import { Tensor } from '../tensor/tensor.js';
import { op, type Op } from './dispatch.js';

/** A tensor, or a scalar that takes the dtype of the tensor beside it. */
export type Operand = Tensor | number | bigint | boolean;

type Unary = (x: Tensor) => Tensor;
type Binary = (a: Operand, b: Operand) => Tensor;

function isDirect(operand: Operand): operand is Tensor | number {
  return typeof operand !== 'bigint' && typeof operand !== 'boolean';
}

/** Makes tensors of the scalars that a number cannot stand for, or of all if they `standAlone`. */
function applyToScalars(primitive: Op, operands: Operand[], standAlone = false): Tensor {
  const made: Tensor[] = [];
  const convert = (operand: Operand): Tensor | number => {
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
  try {
    return primitive.apply(operands.map(convert));
  } finally {
    for (const scalar of made) scalar.dispose();
  }
}

function unary(name: string): Unary {
  return (x) => op(name).apply([x]);
}

function binary(name: string): Binary {
  return (a, b) =>
    isDirect(a) && isDirect(b) ? op(name).apply([a, b]) : applyToScalars(op(name), [a, b]);
}

/** a + b */
export const add = binary('add');
/** a - b */
export const sub = binary('sub');
/** a * b */
export const mul = binary('mul');
/** a / b. Integers give a floating result. */
export const div = binary('div');
/** a / b, rounded toward zero. An integer divided by zero gives zero. */
export const truncDiv = binary('truncDiv');
/** The remainder, with the sign of `b`. */
export const mod = binary('mod');
/** The remainder, with the sign of `a`. */
export const fmod = binary('fmod');
/** a to the power of b. */
export const pow = binary('pow');
/** The larger of each pair. NaN wins. */
export const maximum = binary('maximum');
/** The smaller of each pair. NaN wins. */
export const minimum = binary('minimum');

/** a == b, as bool. */
export const eq = binary('eq');
/** a != b, as bool. */
export const ne = binary('ne');
/** a < b, as bool. */
export const lt = binary('lt');
/** a <= b, as bool. */
export const le = binary('le');
/** a > b, as bool. */
export const gt = binary('gt');
/** a >= b, as bool. */
export const ge = binary('ge');
/** True where neither is zero. */
export const logicalAnd = binary('logicalAnd');
/** True where either is not zero. */
export const logicalOr = binary('logicalOr');
/** True where exactly one is zero. */
export const logicalXor = binary('logicalXor');
/** True where x is zero. */
export const logicalNot = unary('logicalNot');
/** True where x is NaN. */
export const isNaN = unary('isNaN');

/** -x */
export const neg = unary('neg');
/** |x| */
export const abs = unary('abs');
/** -1, 0 or 1. NaN stays NaN. */
export const sign = unary('sign');
/** Rounds down. */
export const floor = unary('floor');
/** Rounds up. */
export const ceil = unary('ceil');
/** Rounds to the nearest integer, and ties to the even one. */
export const round = unary('round');
/** 1 / x */
export const reciprocal = unary('reciprocal');
/** The square root. */
export const sqrt = unary('sqrt');
/** e to the power of x. */
export const exp = unary('exp');
/** The natural logarithm. */
export const log = unary('log');
/** The error function. */
export const erf = unary('erf');
/** The hyperbolic tangent. */
export const tanh = unary('tanh');
/** 1 / (1 + exp(-x)) */
export const sigmoid = unary('sigmoid');
/** max(x, 0) */
export const relu = unary('relu');
/** x * sigmoid(x) */
export const silu = unary('silu');

const exactGelu = unary('gelu');
const tanhGelu = unary('geluTanh');

/** x times the normal distribution's CDF at x, or the tanh approximation of that. */
export function gelu(x: Tensor, options?: { approximate?: 'none' | 'tanh' }): Tensor {
  return options?.approximate === 'tanh' ? tanhGelu(x) : exactGelu(x);
}

/** `a` where the bool `condition` holds, and `b` elsewhere. */
export function where(condition: Tensor, a: Operand, b: Operand): Tensor {
  return applyToScalars(
    op('where'),
    [condition, a, b],
    !(a instanceof Tensor || b instanceof Tensor),
  );
}
