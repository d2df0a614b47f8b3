import { internals, rand, retraceOn, type Tensor, walk } from 'fourlane';

import { copyState, namedTensors } from '../training/state.js';
import { allowUsing } from '../using.js';

const { invalid } = internals;

const buffers = new WeakSet<Tensor>();

/** Marks a tensor as part of a module's state that is saved but not trained. */
export function buffer(tensor: Tensor): Tensor {
  buffers.add(tensor);
  return tensor;
}

/** PyTorch's default for weights and biases. */
export function initial(shape: readonly number[], fanIn: number): Tensor {
  const bound = fanIn > 0 ? fanIn ** -0.5 : 0;
  return rand(shape, { low: -bound, high: bound });
}

function contentsOf(value: unknown): unknown {
  return value instanceof Module ? new Map(value.members()) : value;
}

export interface Module extends Disposable {}

/**
 * Extend this, and keep tensors and other modules in public properties, also within arrays and
 * objects. Each floating tensor is a parameter, unless it is marked with `buffer`.
 */
export abstract class Module {
  #training = true;
  readonly #readTraining = (): boolean => this.#training;

  /** Whether dropout drops, and batch norm learns its statistics. */
  get training(): boolean {
    return retraceOn(this.#readTraining);
  }

  /** Sets it for this module alone; `train` also reaches those within. */
  set training(training: boolean) {
    this.#training = training;
  }

  /** @internal What may hold tensors, by name. */
  members(): [string, unknown][] {
    return Object.entries(this);
  }

  /** The parameters and buffers themselves, by paths such as `blocks.0.weight`. */
  state(): Record<string, Tensor> {
    return namedTensors(this, contentsOf);
  }

  /** The tensors to train, by path. One that is shared appears once. */
  namedParameters(): Record<string, Tensor> {
    const seen = new Set<Tensor>();
    return Object.fromEntries(
      Object.entries(this.state()).filter(
        ([, x]) => x.dtype.includes('float') && !buffers.has(x) && !seen.has(x) && seen.add(x),
      ),
    );
  }

  /** The tensors to train, in the order of `namedParameters`. */
  parameters(): Tensor[] {
    return Object.values(this.namedParameters());
  }

  /** Copies values in. The names and shapes must all match, or nothing changes. */
  loadState(state: Readonly<Record<string, Tensor>>): void {
    copyState(this.state(), state);
  }

  /** Sets `training`, here and in every module within. */
  train(training = true): this {
    walk(this, (value) => {
      if (value instanceof Module) value.training = training;
      return contentsOf(value);
    });
    return this;
  }

  /** `train(false)` */
  eval(): this {
    return this.train(false);
  }

  /** Frees the parameters and buffers. */
  dispose(): void {
    for (const x of Object.values(this.state())) x.dispose();
  }
}

allowUsing(Module.prototype);

/** A module or a function that takes one tensor. */
export type Layer =
  | {
      /** Applies the layer. */
      forward(x: Tensor): Tensor;
    }
  | ((x: Tensor) => Tensor);

/**
 * Runs layers one after another. Its state is named by their positions. A layer may hold on to its
 * input, so the results in between are left for a `scope` around the call to free.
 */
export class Sequential extends Module {
  readonly layers: Layer[];

  constructor(...layers: Layer[]) {
    super();
    this.layers = layers;
    const bad = layers.findIndex(
      (layer) =>
        typeof layer !== 'function' &&
        typeof (Object(layer) as { forward?: unknown }).forward !== 'function',
    );
    if (bad >= 0) throw invalid('Sequential', `argument ${bad} is neither a module nor a function`);
  }

  /** @internal */
  override members(): [string, unknown][] {
    return [...Object.entries(this.layers), ...super.members()];
  }

  /** Gives the last layer's result. */
  forward(x: Tensor): Tensor {
    return this.layers.reduce(
      (y, layer) => (typeof layer === 'function' ? layer(y) : layer.forward(y)),
      x,
    );
  }
}
