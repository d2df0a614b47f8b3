import { invalid, requireFunction } from '../errors.js';
import { classOf } from '../kinds.js';
import { zerosLike } from '../ops/creation.js';
import { active } from '../runtime/active.js';
import { requireEngine } from '../runtime/engine.js';
import { callWith, passTensors, takeResults } from '../tensor/dispatch.js';
import { scope } from '../tensor/scope.js';
import { Tensor } from '../tensor/tensor.js';
import { forEachTensor } from '../tensor/walk.js';
import { runWithRules } from './custom-gradient.js';
import { observingEngine, takeIds, viewWithId } from './ids.js';
import { mapLeaves, mapTensors } from './tree.js';

/** One value to differentiate, alone or followed by anything else that the caller wants back. */
export type Objective = Tensor | readonly [Tensor, ...unknown[]];

/** Like `tensorsOf`, but it refuses a tensor that would silently get no gradient. */
function parametersIn(tree: unknown): Tensor[] {
  const tensors: Tensor[] = [];
  mapLeaves(tree, (leaf) => {
    if (leaf instanceof Tensor) return tensors.push(leaf);
    forEachTensor(leaf, () => {
      throw invalid(
        'grad',
        'parameters must be in arrays, maps and plain objects; for a module, use valueAndGradOf(module.parameters(), f)',
      );
    });
    return leaf;
  });
  return tensors;
}

/** `compute` gets the id that each parameter must have to be watched. */
function differentiate<Value extends Objective>(
  parameters: readonly Tensor[],
  compute: (ids: number[]) => Value,
): [Value, Tensor[]] {
  if (parameters.length === 0)
    throw invalid('grad', 'expected a tensor, or tensors in arrays and plain objects');
  const host = observingEngine();
  const tape = callWith(host, 'grad', parameters, () => host.native.startTape(parameters.length));
  active.gradients++;
  try {
    const ids = takeIds(host, parameters.length);
    return runWithRules(() =>
      scope(() => {
        const value = compute(ids);
        const output: unknown = Array.isArray(value) ? value[0] : value;
        if (!(output instanceof Tensor))
          throw invalid('grad', `the function must return a tensor, not ${classOf(output)}`);
        passTensors(host, 'grad', [output]);
        return [value, takeResults(host, host.native.takeGradients(tape))];
      }),
    );
  } finally {
    active.gradients--;
    host.native.destroyTape(tape);
  }
}

/**
 * Makes a function that gives both `f`'s result and its gradient for the first argument, which is a
 * tensor or any nesting of them. What `f` makes and does not return is disposed of.
 */
export function valueAndGrad<
  Parameters = Tensor,
  Rest extends unknown[] = Tensor[],
  Value extends Objective = Tensor,
>(
  f: (parameters: Parameters, ...rest: Rest) => Value,
): (parameters: Parameters, ...rest: Rest) => [Value, Parameters] {
  requireFunction('grad', f);
  return (parameters, ...rest) => {
    const [value, gradients] = differentiate(parametersIn(parameters), (ids) =>
      f(
        mapTensors(parameters, (x, i) => viewWithId(x, ids[i], 'grad')),
        ...rest,
      ),
    );
    return [value, mapTensors(parameters, (_, i) => gradients[i])];
  };
}

/** Makes a function that gives the gradient of `f` for its first argument, nested like it. */
export function grad<Parameters = Tensor, Rest extends unknown[] = Tensor[]>(
  f: (parameters: Parameters, ...rest: Rest) => Objective,
): (parameters: Parameters, ...rest: Rest) => Parameters {
  const both = valueAndGrad(f);
  return (parameters, ...rest) => scope(() => both(parameters, ...rest)[1]);
}

/**
 * Calls `f`, and gives its result and its gradient for tensors that it captures, such as a module's.
 * As with `grad`, the places of a shared tensor add up to its gradient: all but the first get zeros.
 */
export function valueAndGradOf<Parameters, Value extends Objective>(
  parameters: Parameters,
  f: () => Value,
): [Value, Parameters] {
  requireFunction('valueAndGradOf', f);
  const tensors = [...new Set(parametersIn(parameters))];
  const original = tensors.map(({ id }) => id);
  const assignIds = (ids: number[]): void => {
    tensors.forEach((x, i) => (x.id = ids[i]));
  };
  try {
    const [value, gradients] = differentiate(tensors, (ids) => {
      assignIds(ids);
      return f();
    });
    const gradientOf = new Map(tensors.map((x, i) => [x, gradients[i]]));
    const takeGradient = (x: Tensor): Tensor => {
      const gradient = gradientOf.get(x) ?? zerosLike(x);
      gradientOf.delete(x);
      return gradient;
    };
    return [value, mapTensors(parameters, takeGradient)];
  } finally {
    assignIds(original);
  }
}

/**
 * Makes a function that acts like `f`, but keeps none of its intermediate results for a gradient.
 * The backward pass computes them again, without calling `f`.
 */
export function checkpoint<Args extends unknown[] = Tensor[], Result = Tensor>(
  f: (...args: Args) => Result,
): (...args: Args) => Result {
  requireFunction('checkpoint', f);
  return (...args) => {
    const { native } = requireEngine();
    const mark = native.lastId();
    const result = scope(() => f(...args));
    native.forgetSince(mark);
    return result;
  };
}
