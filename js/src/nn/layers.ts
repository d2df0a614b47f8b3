import { type Indices, internals, randn, type Tensor } from 'fourlane';

import { initial, Module } from './module.js';

const { invalid } = internals;

/** x * weight^T + bias, with a weight of `[outputs, inputs]`. */
export class Linear extends Module {
  weight: Tensor;
  bias: Tensor | undefined;

  constructor(inputs: number, outputs: number, { bias = true }: { bias?: boolean } = {}) {
    super();
    this.weight = initial([outputs, inputs], inputs);
    this.bias = bias ? initial([outputs], inputs) : undefined;
  }

  /** From `[..., inputs]` to `[..., outputs]`. */
  forward(x: Tensor): Tensor {
    return x.linear(this.weight, this.bias);
  }
}

/** A learned vector for each whole number below `count`. */
export class Embedding extends Module {
  weight: Tensor;

  constructor(count: number, width: number) {
    super();
    this.weight = randn([count, width]);
  }

  /** Adds a last axis of `width` to the shape of `indices`. */
  forward(indices: Indices): Tensor {
    return this.weight.take(indices);
  }
}

/** While training, zeroes each element with probability `rate`, and scales the rest. */
export class Dropout extends Module {
  constructor(readonly rate = 0.5) {
    super();
    if (!(rate >= 0 && rate <= 1))
      throw invalid('Dropout', 'the rate must be a number from 0 to 1');
  }

  /** After `eval`, it gives a view of `x`. */
  forward(x: Tensor): Tensor {
    return this.training && this.rate !== 0 ? x.dropout(this.rate) : x.cast(x.dtype);
  }
}

/** Merges all axes but the first. */
export class Flatten extends Module {
  /** Gives `[batch, features]`. */
  forward(x: Tensor): Tensor {
    return x.flatten(1);
  }
}
