// A checkpoint is a safetensors file. Each part's tensors are named `part.name`.

import {
  defaultGenerator,
  dispose,
  encodeSafetensors,
  FourlaneError,
  loadSafetensors,
  saveSafetensors,
  scope,
  type Source,
  Tensor,
} from 'fourlane';

import { checkState, copyState, type Stateful } from '../training/state.js';

const VERSION_KEY = 'fourlane.checkpoint';
const VERSION = '1';
const RANDOM_PART = '__random__';

/** What to save, by name: `{ model, optimizer }`. A part may also be a tensor, or a nesting of them. */
export type CheckpointParts = Readonly<Record<string, object>>;

export type Metadata = Record<string, string>;

function isStateful(part: object): part is Stateful {
  return typeof (part as Partial<Stateful>).loadState === 'function';
}

function named(value: unknown, path: string): [string, Tensor][] {
  if (value instanceof Tensor) return [[path, value]];
  if (typeof value !== 'object' || value === null) return [];
  const entries =
    value instanceof Map
      ? [...(value as Map<unknown, unknown>)]
      : Object.entries(isStateful(value) ? value.state() : value);
  return entries.flatMap(([key, item]) => named(item, `${path}.${String(key)}`));
}

function stateOf(parts: CheckpointParts): Record<string, Tensor> {
  if (isStateful(parts))
    throw new FourlaneError(
      'invalid_argument',
      'a checkpoint takes its parts by name, as in { model, optimizer }',
    );
  return Object.fromEntries(
    Object.entries({ ...parts, [RANDOM_PART]: defaultGenerator() }).flatMap(([name, part]) => {
      if (name.includes('.') || Object(part) !== part) {
        throw new FourlaneError(
          'invalid_argument',
          `the part "${name}" must have no dot in its name and hold tensors; other values go in the metadata`,
        );
      }
      return named(part, name);
    }),
  );
}

/** Loads `value` from the tensors whose names begin with `path`. */
function restore(value: unknown, path: string, tensors: Record<string, Tensor>): void {
  if (value instanceof Tensor) {
    copyState({ [path]: value }, { [path]: tensors[path] });
  } else if (typeof value !== 'object' || value === null) {
    return;
  } else if (isStateful(value)) {
    value.loadState(
      Object.fromEntries(
        Object.keys(value.state()).map((name) => [name, tensors[`${path}.${name}`]]),
      ),
    );
  } else {
    for (const [key, item] of value instanceof Map
      ? (value as Map<unknown, unknown>)
      : Object.entries(value))
      restore(item, `${path}.${String(key)}`, tensors);
  }
}

/** The bytes of a checkpoint of the parts and of the default generator. */
export function encodeCheckpoint(
  parts: CheckpointParts,
  metadata: Readonly<Metadata> = {},
): Uint8Array<ArrayBuffer> {
  return scope(() => encodeSafetensors(stateOf(parts), { ...metadata, [VERSION_KEY]: VERSION }));
}

/** Writes a checkpoint in Node, whole or not at all. The values are those at the call. */
export async function saveCheckpoint(
  path: string | URL,
  parts: CheckpointParts,
  metadata: Readonly<Metadata> = {},
): Promise<void> {
  const [saving] = scope(() => [
    saveSafetensors(path, stateOf(parts), { ...metadata, [VERSION_KEY]: VERSION }),
  ]);
  await saving;
}

/**
 * Restores the parts and the default generator, and gives the metadata. Parts that are not asked
 * for are skipped. If any that is does not fit, nothing changes.
 */
export async function loadCheckpoint(source: Source, parts: CheckpointParts): Promise<Metadata> {
  const { tensors, metadata } = await loadSafetensors(source);
  try {
    const { [VERSION_KEY]: version, ...own } = metadata;
    if (!(VERSION_KEY in metadata))
      throw new FourlaneError(
        'invalid_model',
        'this is not a checkpoint; for plain weights, use loadSafetensors and loadState',
      );
    if (version !== VERSION)
      throw new FourlaneError(
        'unsupported',
        `this checkpoint has format ${version}, which needs a newer Fourlane`,
      );
    const all = { ...parts, [RANDOM_PART]: defaultGenerator() };
    scope(() => {
      checkState(
        stateOf(parts),
        Object.fromEntries(
          Object.entries(tensors).filter(([name]) => Object.hasOwn(all, name.split('.')[0])),
        ),
      );
      for (const [name, part] of Object.entries(all)) restore(part, name, tensors);
    });
    return own;
  } finally {
    dispose(tensors);
  }
}
