import { FourlaneError, Tensor, walk } from 'fourlane';

export type State = Readonly<Record<string, Tensor>>;

/** What a checkpoint can hold: a module, an optimiser, a weight average or a generator. */
export interface Stateful {
  /** The tensors that a checkpoint saves, by name. */
  state(): Record<string, Tensor>;
  /** Copies in what `state` gave. */
  loadState(state: State): void;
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
