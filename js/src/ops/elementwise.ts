import { op, Scalar } from '../tensor/dispatch.js';
import { Tensor } from '../tensor/tensor.js';
import { applyToScalars, choice, isDirect, type Operand, optionsOf } from './arguments.js';

/** @inline */
type Unary = (x: Tensor) => Tensor;
/** @inline */
type Binary = (a: Operand, b: Operand) => Tensor;

function unary(name: string): Unary {
  const primitive = op(name);
  return (x) => primitive.apply([x]);
}

function binary(name: string): Binary {
  const primitive = op(name);
  return (a, b) =>
    isDirect(a) && isDirect(b) ? primitive.apply([a, b]) : applyToScalars(primitive, [a, b]);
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
/** a / b, rounded down. An integer divided by zero gives zero. */
export const floorDiv = binary('floorDiv');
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

/** The angle of the point with y = a and x = b. */
export const atan2 = binary('atan2');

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

/** True where x is infinite. */
export const isInf = unary('isInf');
/** True where x is neither infinite nor NaN. */
export const isFinite = unary('isFinite');

/** a & b */
export const bitwiseAnd = binary('bitwiseAnd');
/** a | b */
export const bitwiseOr = binary('bitwiseOr');
/** a ^ b */
export const bitwiseXor = binary('bitwiseXor');
/** a << b. A count that is negative, or as large as the width, shifts every bit out. */
export const leftShift = binary('leftShift');
/** a >> b, keeping the sign. */
export const rightShift = binary('rightShift');
/** ~x */
export const bitwiseNot = unary('bitwiseNot');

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
/** Rounds toward zero. */
export const trunc = unary('trunc');
/** x * x */
export const square = unary('square');
/** 1 / sqrt(x) */
export const rsqrt = unary('rsqrt');
/** 1 / x */
export const reciprocal = unary('reciprocal');
/** The square root. */
export const sqrt = unary('sqrt');
/** e to the power of x. */
export const exp = unary('exp');
/** The natural logarithm. */
export const log = unary('log');
/** exp(x) - 1, accurate near zero. */
export const expm1 = unary('expm1');
/** log(1 + x), accurate near zero. */
export const log1p = unary('log1p');
/** The logarithm to base 2. */
export const log2 = unary('log2');
/** The logarithm to base 10. */
export const log10 = unary('log10');
/** The sine. */
export const sin = unary('sin');
/** The cosine. */
export const cos = unary('cos');
/** The tangent. */
export const tan = unary('tan');
/** The inverse sine. */
export const asin = unary('asin');
/** The inverse cosine. */
export const acos = unary('acos');
/** The inverse tangent. */
export const atan = unary('atan');
/** The hyperbolic sine. */
export const sinh = unary('sinh');
/** The hyperbolic cosine. */
export const cosh = unary('cosh');
/** The inverse hyperbolic sine. */
export const asinh = unary('asinh');
/** The inverse hyperbolic cosine. */
export const acosh = unary('acosh');
/** The inverse hyperbolic tangent. */
export const atanh = unary('atanh');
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

/** clip(x, 0, 6) */
export const relu6 = unary('relu6');
/** log(1 + exp(x)) */
export const softplus = unary('softplus');
/** log(sigmoid(x)) */
export const logSigmoid = unary('logSigmoid');
/** x * tanh(softplus(x)) */
export const mish = unary('mish');
/** relu6(x + 3) / 6 */
export const hardSigmoid = unary('hardSigmoid');
/** x * hardSigmoid(x) */
export const hardSwish = unary('hardSwish');
/** The scaled `elu` that keeps activations normalised. */
export const selu = unary('selu');

/** x times the normal distribution's CDF at x, or the tanh approximation of that. */
export function gelu(x: Tensor, options?: { approximate?: 'none' | 'tanh' }): Tensor {
  const { approximate = 'none' } = optionsOf('gelu', options);
  return op(choice('gelu', ['none', 'tanh'], approximate) === 0 ? 'gelu' : 'geluTanh').apply([x]);
}

/** x, times `slope` where it is negative. */
export function leakyRelu(x: Tensor, slope: Tensor | number = 0.01): Tensor {
  return op('leakyRelu').apply([x, slope]);
}

/** x where it is positive, and alpha * (exp(x) - 1) elsewhere. */
export function elu(x: Tensor, alpha: Tensor | number = 1): Tensor {
  return op('elu').apply([x, alpha]);
}

/** Limits x to `[low, high]`. Either bound may be null. */
export function clip(x: Tensor, low: Operand | null, high: Operand | null = null): Tensor {
  const bound = low ?? high;
  if (bound === null) return op('clone').apply([x]);
  if (low !== null && high !== null) return applyToScalars(op('clip'), [x, low, high]);
  // At the bound, `minimum` and `maximum` would pass on only half of the gradient.
  if (x instanceof Tensor && x.dtype.includes('float')) {
    const open = new Scalar(low === null ? -Infinity : Infinity, x.layout.code);
    return applyToScalars(op('clip'), [x, low ?? open, high ?? open]);
  }
  return (low === null ? minimum : maximum)(x, bound);
}

/** `start` at weight 0, and `end` at weight 1. */
export function lerp(start: Operand, end: Operand, weight: Operand): Tensor {
  return applyToScalars(op('lerp'), [start, end, weight]);
}

/** `a` where the bool `condition` holds, and `b` elsewhere. */
export function where(condition: Tensor, a: Operand, b: Operand): Tensor {
  return applyToScalars(
    op('where'),
    [condition, a, b],
    undefined,
    !(a instanceof Tensor || b instanceof Tensor),
  );
}
