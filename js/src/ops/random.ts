import { type DType, dtypeCode } from '../dtype.js';
import { invalid } from '../errors.js';
import { tensor } from '../tensor/create.js';
import { type Argument, type Attribute, Integers, listOf, op } from '../tensor/dispatch.js';
import { keep } from '../tensor/scope.js';
import { through } from '../tensor/temporaries.js';
import type { Tensor } from '../tensor/tensor.js';
import { allowUsing } from '../using.js';
import { optionsOf } from './arguments.js';
import type { Shape } from './creation.js';
import { copy_ } from './in-place.js';

function stateFor(seed: number | bigint): Tensor {
  if (typeof seed !== 'bigint' && !Number.isInteger(seed))
    throw invalid('seed', `expected a whole number, not ${seed}`);
  return tensor(BigUint64Array.of(BigInt(seed), 0n));
}

export interface Generator extends Disposable {}

/**
 * A stream of random numbers. A seed gives the same uniform numbers, integers, permutations and
 * dropout on every host and at any thread count. Normal numbers may differ between builds by
 * rounding, and so, rarely, may a `categorical` draw that is nearly a tie.
 */
export class Generator {
  /** @internal The seed and the counter. */
  readonly words: Tensor;

  /** Without a seed, it takes a random one. */
  constructor(seed: number | bigint = Math.floor(Math.random() * 2 ** 53)) {
    this.words = stateFor(seed);
  }

  /** Starts the stream of `seed` from its beginning. */
  seed(seed: number | bigint): void {
    through(stateFor(seed), (state) => copy_(this.words, state));
  }

  /** For checkpoints. */
  state(): Record<string, Tensor> {
    return { words: this.words };
  }

  /** Goes on from what `state` gave. */
  loadState(state: Readonly<Record<string, Tensor>>): void {
    copy_(this.words, state.words);
  }

  /** Frees the state. */
  dispose(): void {
    this.words.dispose();
  }
}

allowUsing(Generator.prototype);

let shared: Generator | undefined;

/** The generator that is used wherever none is given. */
export function defaultGenerator(): Generator {
  if (shared === undefined || shared.words.disposed) shared = keep(new Generator());
  return shared;
}

/** Seeds the default generator, which makes a program repeatable. */
export function seed(value: number | bigint): void {
  if (shared === undefined || shared.words.disposed) shared = keep(new Generator(value));
  else shared.seed(value);
}

/** Where a draw comes from. Without either, it is the default generator. */
export interface RandomSource {
  generator?: Generator;
  /** Uses a new generator with this seed, for this call alone. */
  seed?: number | bigint;
}

/** Options of the functions that make a random tensor. */
export interface RandomOptions extends RandomSource {
  dtype?: DType;
}

/** @internal */
export function draw(
  name: string,
  options: RandomSource,
  operand: Argument,
  attributes: readonly Attribute[],
): Tensor {
  const run = (state: Tensor): Tensor =>
    op(name).apply(operand === undefined ? [state] : [state, operand], attributes);
  if (options.generator !== undefined) {
    if (!(options.generator instanceof Generator))
      throw invalid(name, 'the generator must be a Generator; a number goes in `seed`');
    if (options.seed !== undefined) throw invalid(name, 'give a generator or a seed, not both');
  }
  if (options.seed === undefined) return run((options.generator ?? defaultGenerator()).words);
  // A trace must make the state afresh on each run.
  return through(
    through(stateFor(options.seed), (state) => op('clone').apply([state])),
    run,
  );
}

/** Uniform in `[low, high)`, by default `[0, 1)` in float32. */
export function rand(
  shape: Shape,
  given?: RandomOptions & { low?: number; high?: number },
): Tensor {
  const options = optionsOf('rand', given);
  return draw('rand', options, new Integers(listOf(shape)), [
    dtypeCode(options.dtype ?? 'float32'),
    options.low ?? 0,
    options.high ?? 1,
  ]);
}

/** Normal, by default with mean 0 and deviation 1 in float32. */
export function randn(
  shape: Shape,
  given?: RandomOptions & { mean?: number; std?: number },
): Tensor {
  const options = optionsOf('randn', given);
  return draw('randn', options, new Integers(listOf(shape)), [
    dtypeCode(options.dtype ?? 'float32'),
    options.mean ?? 0,
    options.std ?? 1,
  ]);
}

/** Whole numbers in `[low, high)`, by default in int32. */
export function randint(low: number, high: number, shape: Shape, given?: RandomOptions): Tensor {
  const options = optionsOf('randint', given);
  return draw('randint', options, new Integers(listOf(shape)), [
    dtypeCode(options.dtype ?? 'int32'),
    low,
    high,
  ]);
}

/** 0 to `length - 1` in random order, by default in int32. */
export function randperm(length: number, given?: RandomOptions): Tensor {
  const options = optionsOf('randperm', given);
  return draw('randperm', options, undefined, [dtypeCode(options.dtype ?? 'int32'), length]);
}
