import { ones, type Tensor, zeros } from 'fourlane';

import { buffer, Module } from './module.js';

/** Options of every norm layer. */
export interface NormLayerOptions {
  /** The default is 1e-5. */
  epsilon?: number;
}

abstract class Norm extends Module {
  weight: Tensor;
  readonly epsilon: number;

  constructor(width: number, { epsilon = 1e-5 }: NormLayerOptions = {}) {
    super();
    this.weight = ones(width);
    this.epsilon = epsilon;
  }
}

abstract class NormWithBias extends Norm {
  bias = zeros(this.weight.shape);
}

/** Normalises the last axis by its root mean square. */
export class RMSNorm extends Norm {
  /** Takes and gives `[..., width]`. */
  forward(x: Tensor): Tensor {
    return x.rmsNorm({ weight: this.weight, epsilon: this.epsilon });
  }
}

/** Normalises the last axis. */
export class LayerNorm extends NormWithBias {
  /** Takes and gives `[..., width]`. */
  forward(x: Tensor): Tensor {
    return x.layerNorm({ weight: this.weight, bias: this.bias, epsilon: this.epsilon });
  }
}

/** Normalises groups of the channels of `[batch, channels, ...]`. */
export class GroupNorm extends NormWithBias {
  constructor(
    readonly groups: number,
    channels: number,
    options?: NormLayerOptions,
  ) {
    super(channels, options);
  }

  /** Gives the shape of `x`. */
  forward(x: Tensor): Tensor {
    return x.groupNorm(this.groups, {
      weight: this.weight,
      bias: this.bias,
      epsilon: this.epsilon,
    });
  }
}

/** Normalises each channel of `[batch, channels, ...]`: over the batch while training, and otherwise by what it has seen. */
export class BatchNorm extends NormWithBias {
  readonly runningMean = buffer(zeros(this.weight.shape));
  readonly runningVar = buffer(ones(this.weight.shape));
  readonly momentum: number;

  constructor(channels: number, options?: NormLayerOptions & { momentum?: number }) {
    super(channels, options);
    this.momentum = options?.momentum ?? 0.1;
  }

  /** While training, it also moves the running statistics. */
  forward(x: Tensor): Tensor {
    const { weight, bias, runningMean, runningVar, training, momentum, epsilon } = this;
    return x.batchNorm({ weight, bias, runningMean, runningVar, training, momentum, epsilon });
  }
}
