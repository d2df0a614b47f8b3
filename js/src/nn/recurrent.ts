import { FourlaneError, scope, type Tensor, zeros } from 'fourlane';

import { initial, Module } from './module.js';

/** One layer in one direction, with PyTorch's order of gates. */
abstract class Recurrent extends Module {
  inputWeight: Tensor;
  hiddenWeight: Tensor;
  inputBias: Tensor;
  hiddenBias: Tensor;

  protected constructor(
    gates: number,
    inputs: number,
    readonly width: number,
  ) {
    super();
    this.inputWeight = initial([gates * width, inputs], width);
    this.hiddenWeight = initial([gates * width, width], width);
    this.inputBias = initial([gates * width], width);
    this.hiddenBias = initial([gates * width], width);
  }

  /** Gives the inputs of the gates as `[steps, batch, gates]`, and a state of zeros. */
  protected project(x: Tensor): [Tensor, Tensor] {
    if (x.ndim !== 3)
      throw new FourlaneError(
        'shape_mismatch',
        `a recurrent layer takes [batch, steps, features], not [${x.shape.join()}]`,
      );
    const gates = x.swapAxes(0, 1).linear(this.inputWeight, this.inputBias);
    return [gates, zeros([x.shape[0], this.width], { dtype: gates.dtype })];
  }
}

/** Each is `[batch, width]`. */
export interface LSTMState {
  hidden: Tensor;
  cell: Tensor;
}

/** One layer in one direction, with PyTorch's order of gates: input, forget, cell, output. */
export class LSTM extends Recurrent {
  constructor(inputs: number, width: number) {
    super(4, inputs, width);
  }

  /** Takes `[batch, steps, inputs]`, and gives the hidden state of each step and the state to go on from. */
  run(x: Tensor, state?: LSTMState): { output: Tensor; state: LSTMState } {
    return scope(() => {
      const [gates, empty] = this.project(x);
      const { output, hidden, cell } = gates.lstm(
        this.hiddenWeight,
        state?.hidden ?? empty,
        state?.cell ?? empty,
        this.hiddenBias,
      );
      return { output: output.swapAxes(0, 1), state: { hidden, cell } };
    });
  }

  /** The output of `run` alone, `[batch, steps, width]`. */
  forward(x: Tensor, state?: LSTMState): Tensor {
    return scope(() => this.run(x, state).output);
  }
}

/** One layer in one direction, with PyTorch's order of gates: reset, update, new. */
export class GRU extends Recurrent {
  constructor(inputs: number, width: number) {
    super(3, inputs, width);
  }

  /** Takes `[batch, steps, inputs]`, and gives the hidden state of each step and the state to go on from. */
  run(x: Tensor, state?: Tensor): { output: Tensor; state: Tensor } {
    return scope(() => {
      const [gates, empty] = this.project(x);
      const { output, hidden } = gates.gru(this.hiddenWeight, state ?? empty, this.hiddenBias);
      return { output: output.swapAxes(0, 1), state: hidden };
    });
  }

  /** The output of `run` alone, `[batch, steps, width]`. */
  forward(x: Tensor, state?: Tensor): Tensor {
    return scope(() => this.run(x, state).output);
  }
}
