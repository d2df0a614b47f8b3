import { Tensor } from '../tensor/tensor.js';
import * as ops from './all.js';
import { concat, stack } from './joining.js';

type Ops = typeof ops;
type Method<F> = F extends (self: never, ...rest: infer Rest) => infer Result
  ? (...rest: Rest) => Result
  : never;

/** Each op as a method, with the tensor as its first argument. */
export type TensorMethods = { [Name in keyof Ops]: Method<Ops[Name]> } & {
  /** Joins this tensor and others along an existing axis. */
  concat(others: Tensor | readonly Tensor[], axis?: number): Tensor;
  /** Joins this tensor and others along a new axis. */
  stack(others: Tensor | readonly Tensor[], axis?: number): Tensor;
  /** A view with the axes reversed. */
  readonly T: Tensor;
};

export function installMethods(): void {
  const define = (name: string, value: unknown): void => {
    Object.defineProperty(Tensor.prototype, name, { value, writable: true, configurable: true });
  };
  for (const [name, op] of Object.entries(ops) as [string, (...args: unknown[]) => unknown][]) {
    define(name, function (this: Tensor, ...rest: unknown[]) {
      return op(this, ...rest);
    });
  }
  for (const [name, join] of Object.entries({ concat, stack })) {
    define(name, function (this: Tensor, others: Tensor | readonly Tensor[], axis?: number) {
      return join([this, others].flat(), axis);
    });
  }
  Object.defineProperty(Tensor.prototype, 'T', {
    get(this: Tensor) {
      return ops.transpose(this);
    },
    configurable: true,
  });
}
