import { invalid, requireFunction } from '../errors.js';
import { active } from '../runtime/active.js';
import { type Engine, requireEngine } from '../runtime/engine.js';
import { notATensor, passTensors, takeResults } from '../tensor/dispatch.js';
import { disposeUnlessKept, scope } from '../tensor/scope.js';
import { Tensor, tracking } from '../tensor/tensor.js';
import { takeIds, viewWithId } from './ids.js';

/** What the function given to `customGradient` returns. */
export interface ValueWithGradient {
  value: Tensor;
  /** From the gradient of the value, that of each input. `null` stands for zero. */
  gradient: (cotangent: Tensor) => Tensor | readonly (Tensor | null)[];
}

/** These last until the outermost gradient has been taken. */
let rules: ValueWithGradient['gradient'][] = [];
let saved: Tensor[] = [];
let failure: { error: unknown } | undefined;

/** The engine calls this in its backward pass. An error must not be thrown through it. */
function runRule(host: Engine, key: number): number {
  try {
    const given = rules[key](takeResults(host, 1)[0]);
    const gradients = (Array.isArray(given) ? given : [given]) as unknown[];
    for (const gradient of gradients) {
      if (gradient !== null && !(gradient instanceof Tensor))
        throw notATensor('customGradient', gradient);
    }
    return passTensors(
      host,
      'customGradient',
      gradients.map((gradient) => (gradient as Tensor | null) ?? undefined),
    );
  } catch (error) {
    failure = { error };
    return -1;
  }
}

/** Runs a differentiation, and throws what a rule within it threw. */
export function runWithRules<Result>(body: () => Result): Result {
  try {
    return body();
  } catch (error) {
    throw failure === undefined ? error : failure.error;
  } finally {
    failure = undefined;
    if (active.gradients === 1) {
      disposeUnlessKept(saved);
      [rules, saved] = [[], []];
    }
  }
}

/**
 * Makes a function that gives `f`'s value, and whose gradient is `f`'s own rule. The gradient goes
 * to the arguments alone. The rule may use them, and any tensor that `f` made.
 */
export function customGradient<Inputs extends Tensor[]>(
  f: (...inputs: Inputs) => ValueWithGradient,
): (...inputs: Inputs) => Tensor {
  requireFunction('customGradient', f);
  return (...inputs) => {
    for (const input of inputs)
      if (!(input instanceof Tensor)) throw notATensor('customGradient', input);
    const run = (): ValueWithGradient => {
      const result = f(...(inputs.map((x) => viewWithId(x, x.id, 'customGradient')) as Inputs));
      const { value, gradient } = Object(result) as Partial<ValueWithGradient>;
      if (!(value instanceof Tensor) || typeof gradient !== 'function')
        throw invalid('customGradient', 'the function must return { value, gradient }');
      return result;
    };
    if (active.gradients === 0) return scope(() => run().value);

    const outer = tracking.made;
    tracking.made = saved;
    let result;
    try {
      result = run();
    } finally {
      tracking.made = outer;
    }
    const host = requireEngine();
    host.native.runCustomRule = (key) => runRule(host, key);
    const count = passTensors(host, 'customGradient', [result.value, ...inputs]);
    host.check(host.native.attachRule(rules.push(result.gradient) - 1, count));
    return viewWithId(result.value, takeIds(host, 1)[0], 'customGradient');
  };
}
