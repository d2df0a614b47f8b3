import { FourlaneError, Tensor, tensorsOf, walk } from 'fourlane';

export type State = Readonly<Record<string, Tensor>>;

/** What a checkpoint can hold: a module, an optimiser, a weight average or a generator. */
export interface Stateful {
  /** The tensors that a checkpoint saves, by name. */
  state(): Record<string, Tensor>;
  /** Copies in what `state` gave. */
  loadState(state: State): void;
}

/** Lets `using` call the `dispose` of a class. */
export function allowUsing(prototype: { dispose(): void }): void {
  Object.assign(prototype, {
    [(Symbol.dispose as symbol | undefined) ?? Symbol.for('Symbol.dispose')](
      this: typeof prototype,
    ) {
      this.dispose();
    },
  });
}

export function checked(name: string, value: number, below = Infinity): number {
  if (typeof value === 'number' && value >= 0 && value < below) return value;
  throw new FourlaneError(
    'invalid_argument',
    `${name} must be at least 0 and below ${below}, not ${value}`,
  );
}

/** The dtype in which sums and averages of `x` are kept. */
export function wideType(x: Tensor): 'float32' | 'float64' {
  return x.dtype === 'float64' ? x.dtype : 'float32';
}

/** Like `Object.fromEntries`, but no entry can hide another. */
export function stateFrom(entries: readonly (readonly [string, Tensor])[]): Record<string, Tensor> {
  const names = new Set<string>();
  for (const [name] of entries) {
    if (names.has(name))
      throw new FourlaneError('invalid_argument', `two tensors have the path "${name}"`);
    names.add(name);
  }
  return Object.fromEntries(entries);
}

/** Every tensor in `root` by its path, also where one is in several places. */
export function namedTensors(
  root: unknown,
  replace = (value: unknown) => value,
): Record<string, Tensor> {
  const entries: [string, Tensor][] = [];
  walk(root, (value, path) => {
    if (value instanceof Tensor) entries.push([path, value]);
    return replace(value);
  });
  return stateFrom(entries);
}

/** Each tensor of a nesting of parameters once, with the path of its first place. */
export function trainable(user: string, parameters: unknown): Map<Tensor, string> {
  const reachable = new Set(tensorsOf(parameters));
  const paths = new Map<Tensor, string>();
  const refuse = (problem: string): never => {
    throw new FourlaneError('invalid_argument', `${user} needs ${problem}`);
  };
  for (const [path, x] of Object.entries(namedTensors(parameters))) {
    if (!reachable.has(x)) refuse('module.parameters(), not the module itself');
    if (!x.dtype.includes('float')) refuse(`floats, but "${path}" is ${x.dtype}`);
    if (!paths.has(x)) paths.set(x, path);
  }
  return paths.size > 0 ? paths : refuse('tensors to train, such as module.parameters()');
}

function listed(names: string[]): string {
  const shown = names.slice(0, 5).map((name) => JSON.stringify(name));
  return `${shown.join(', ')}${names.length > shown.length ? ` and ${names.length - shown.length} more` : ''}`;
}

/** Fails unless `given` has just the names and shapes of `own`, and floats where that has floats. */
export function checkState(own: State, given: State): void {
  const missing = Object.keys(own).filter((name) => !(given[name] instanceof Tensor));
  const extra = Object.keys(given).filter((name) => !Object.hasOwn(own, name));
  const problems = [
    missing.length > 0 && `lacks ${listed(missing)}`,
    extra.length > 0 && `has no use for ${listed(extra)}`,
  ].filter(Boolean);
  if (problems.length > 0)
    throw new FourlaneError(
      'invalid_argument',
      `the state does not fit: the load ${problems.join(', and ')}`,
    );
  for (const [name, x] of Object.entries(own)) {
    if (x.disposed || given[name].disposed)
      throw new FourlaneError('disposed', `${listed([name])} was disposed of`);
    if (x.dtype.includes('float') !== given[name].dtype.includes('float')) {
      throw new FourlaneError(
        'dtype_mismatch',
        `the state does not fit: ${listed([name])} must be ${x.dtype}, not ${given[name].dtype}`,
      );
    }
    if (x.shape.join() !== given[name].shape.join()) {
      throw new FourlaneError(
        'shape_mismatch',
        `the state does not fit: ${listed([name])} must be [${x.shape.join()}], not [${given[name].shape.join()}]`,
      );
    }
  }
}

export function copyState(own: State, given: State): void {
  checkState(own, given);
  for (const [name, x] of Object.entries(own)) x.copy_(given[name]);
}
