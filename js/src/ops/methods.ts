import { Tensor } from '../tensor/tensor.js';
import * as ops from './all.js';

type Ops = typeof ops;
type Method<F> = F extends (self: never, ...rest: infer Rest) => infer Result
  ? (...rest: Rest) => Result
  : never;

/** Each op as a method, with the tensor as its first argument. */
export type TensorMethods = {
  [Name in keyof Ops as Exclude<Name, 'concat'>]: Method<Ops[Name]>;
} & {
  /** Joins this tensor and others along an existing axis. */
  concat(others: Tensor | readonly Tensor[], axis?: number): Tensor;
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
  define('concat', function (this: Tensor, others: Tensor | readonly Tensor[], axis?: number) {
    return ops.concat([this, others].flat(), axis);
  });
}
