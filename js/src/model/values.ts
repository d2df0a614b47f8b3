// A model's named values, and the flat lists of tensors in which they reach the engine. For a port
// that is a sequence or an optional, a scalar comes first: the number of its tensors, or ABSENT.

import { FourlaneError, invalid } from '../errors.js';
import { classOf } from '../kinds.js';
import { tensor } from '../tensor/create.js';
import { lend } from '../tensor/temporaries.js';
import { Tensor } from '../tensor/tensor.js';
import { viewWithId } from '../transforms/ids.js';
import type { Port } from './session.js';

/** A tensor, the tensors of a sequence, or null for an optional that is absent. */
export type ModelValue = Tensor | readonly Tensor[] | null;

/** Values by the names of a model's inputs. An optional one may be left out. */
export type ModelInputs = Readonly<Record<string, ModelValue | undefined>>;

const ABSENT = -1;

/** Gives new tensors on the same elements, which the caller must dispose of. */
export function flatten(user: string, ports: readonly Port[], inputs: ModelInputs): Tensor[] {
  const given = Object(inputs) as Record<string, unknown>;
  const refusal = (problem: string): FourlaneError =>
    invalid(user, `${problem}; the inputs are: ${ports.map(({ name }) => name).join(', ')}`);
  const parts: (Tensor | number)[] = [];
  let knownCount = 0;
  for (const { name, sequence, optional } of ports) {
    const isGiven = Object.hasOwn(given, name);
    const value = isGiven ? given[name] : undefined;
    if (isGiven) knownCount++;
    if (optional && (value === undefined || value === null)) {
      parts.push(ABSENT);
      continue;
    }
    if (value === undefined) throw refusal(`input "${name}" is missing`);
    const wanted = sequence ? 'an array of tensors' : 'a tensor';
    if (sequence && !Array.isArray(value))
      throw refusal(
        `input "${name}" must be ${wanted}, not ${value instanceof Tensor ? 'a tensor' : classOf(value)}`,
      );
    const items = sequence ? (value as unknown[]) : [value];
    if (sequence ?? optional) parts.push(items.length);
    for (const item of items) {
      if (!(item instanceof Tensor))
        throw refusal(
          `input "${name}" must be ${wanted}, not ${sequence ? 'of ' : ''}${classOf(item)}`,
        );
      item.liveCell(user);
      parts.push(item);
    }
  }
  const names = Object.keys(given);
  if (names.length > knownCount) {
    const unknown = names.find((key) => !ports.some(({ name }) => name === key));
    throw refusal(`there is no input "${String(unknown)}"`);
  }
  return parts.map((part) =>
    typeof part === 'number' ? tensor(Int32Array.of(part)) : viewWithId(part, 0, user),
  );
}

export function unflatten(ports: readonly Port[], tensors: Tensor[]): Record<string, ModelValue> {
  let next = 0;
  const read = ({ sequence, optional }: Port): ModelValue => {
    if (!sequence && !optional) return tensors[next++];
    const count = lend([tensors[next++]], ([scalar]) => Number(scalar.item()));
    if (count === ABSENT) return null;
    return sequence ? tensors.slice(next, (next += count)) : tensors[next++];
  };
  return Object.fromEntries(ports.map((port) => [port.name, read(port)]));
}
