import {
  type AvgPoolOptions,
  type ConvTransposeOptions,
  internals,
  type PerAxis,
  type PoolOptions,
  type Tensor,
} from 'fourlane';

import { initial, Module } from './module.js';

const { invalid } = internals;

/** Options of `ConvTranspose1d` and `ConvTranspose2d`. */
export interface ConvTransposeLayerOptions extends Omit<ConvTransposeOptions, 'bias'> {
  /** The default is true. */
  bias?: boolean;
}

/** Options of `Conv1d` and `Conv2d`. */
export type ConvLayerOptions = Omit<ConvTransposeLayerOptions, 'outputPadding'>;

type Kind = 'conv1d' | 'conv2d' | 'convTranspose1d' | 'convTranspose2d';

abstract class Convolution extends Module {
  weight: Tensor;
  bias: Tensor | undefined;

  protected constructor(
    private readonly kind: Kind,
    inputs: number,
    outputs: number,
    size: PerAxis,
    private readonly options: ConvTransposeLayerOptions = {},
  ) {
    super();
    const { groups = 1, bias = true } = options;
    if (inputs % groups !== 0 || outputs % groups !== 0) {
      throw invalid(
        kind,
        `cannot split ${inputs} inputs and ${outputs} outputs into ${groups} groups`,
      );
    }
    const taps =
      typeof size === 'number' ? Array<number>(kind.endsWith('1d') ? 1 : 2).fill(size) : size;
    const [first, second] = kind.includes('Transpose') ? [inputs, outputs] : [outputs, inputs];
    const fanIn = taps.reduce((a, b) => a * b, second / groups);
    this.weight = initial([first, second / groups, ...taps], fanIn);
    this.bias = bias ? initial([outputs], fanIn) : undefined;
  }

  /** Gives `[batch, outputs, ...]`. */
  forward(x: Tensor): Tensor {
    return x[this.kind](this.weight, { ...this.options, bias: this.bias });
  }
}

/** On `[batch, inputs, length]`. */
export class Conv1d extends Convolution {
  constructor(inputs: number, outputs: number, size: PerAxis, options?: ConvLayerOptions) {
    super('conv1d', inputs, outputs, size, options);
  }
}

/** On `[batch, inputs, height, width]`. */
export class Conv2d extends Convolution {
  constructor(inputs: number, outputs: number, size: PerAxis, options?: ConvLayerOptions) {
    super('conv2d', inputs, outputs, size, options);
  }
}

/** A transposed convolution, on `[batch, inputs, length]`. */
export class ConvTranspose1d extends Convolution {
  constructor(inputs: number, outputs: number, size: PerAxis, options?: ConvTransposeLayerOptions) {
    super('convTranspose1d', inputs, outputs, size, options);
  }
}

/** A transposed convolution, on `[batch, inputs, height, width]`. */
export class ConvTranspose2d extends Convolution {
  constructor(inputs: number, outputs: number, size: PerAxis, options?: ConvTransposeLayerOptions) {
    super('convTranspose2d', inputs, outputs, size, options);
  }
}

/** The largest value in each window. The stride is the window's size by default. */
export class MaxPool2d extends Module {
  constructor(
    readonly size: PerAxis,
    readonly options?: PoolOptions,
  ) {
    super();
  }

  /** Takes `[batch, channels, height, width]`. */
  forward(x: Tensor): Tensor {
    return x.maxPool2d(this.size, this.options);
  }
}

/** The mean of each window. The stride is the window's size by default. */
export class AvgPool2d extends Module {
  constructor(
    readonly size: PerAxis,
    readonly options?: AvgPoolOptions,
  ) {
    super();
  }

  /** Takes `[batch, channels, height, width]`. */
  forward(x: Tensor): Tensor {
    return x.avgPool2d(this.size, this.options);
  }
}
