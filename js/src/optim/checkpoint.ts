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
  walk,
} from 'fourlane';

import { checkState, type State, stateFrom, type Stateful } from '../training/state.js';

const VERSION_KEY = 'fourlane.checkpoint';
const VERSION = '1';
const RANDOM_PART = '__random__';

/** What to save, by name: `{ model, optimizer }`. A part may also be a tensor, or a nesting of them. */
export type CheckpointParts = Readonly<Record<string, object>>;

/** Strings that are saved with a checkpoint. */
export type Metadata = Record<string, string>;

function isStateful(part: unknown): part is Stateful {
  return typeof (Object(part) as Partial<Stateful>).loadState === 'function';
}

/** One tensor or stateful object: its tensors by their names in the file, and how to load them. */
interface Piece {
  entries: [string, Tensor][];
  load(file: State): void;
}

function statefulPiece(owner: Stateful, path: string): Piece {
  const own = Object.entries(owner.state());
  return {
    entries: own.map(([name, x]) => [`${path}.${name}`, x]),
    load(file) {
      owner.loadState(Object.fromEntries(own.map(([name]) => [name, file[`${path}.${name}`]])));
    },
  };
}

function piecesOf(parts: CheckpointParts): Piece[] {
  const refuse = (problem: string): never => {
    throw new FourlaneError('invalid_argument', `a checkpoint ${problem}`);
  };
  if (Object(parts) !== parts || isStateful(parts) || parts instanceof Tensor)
    refuse('takes its parts by name, as in { model, optimizer }');
  const pieces = [statefulPiece(defaultGenerator(), RANDOM_PART)];
  for (const [name, part] of Object.entries(parts)) {
    if (name.includes('.')) refuse(`cannot have a dot in the name of a part, as in "${name}"`);
    // Each has a walk of its own, so that what two parts share is saved in both.
    walk({ [name]: part }, (value, path) => {
      if (value instanceof Tensor)
        pieces.push({ entries: [[path, value]], load: (file) => void value.copy_(file[path]) });
      else if (isStateful(value)) pieces.push(statefulPiece(value, path));
      else if (typeof value === 'object' && !ArrayBuffer.isView(value)) return value;
      else if (value !== undefined || path === name)
        refuse(`holds only tensors, and "${path}" is none; other values go in the metadata`);
      return undefined;
    });
  }
  return pieces;
}

function stateOf(pieces: readonly Piece[]): State {
  return stateFrom(pieces.flatMap(({ entries }) => entries));
}

function stamped(metadata: Readonly<Metadata>): Metadata {
  return { ...metadata, [VERSION_KEY]: VERSION };
}

/** The bytes of a checkpoint of the parts and of the default generator. */
export function encodeCheckpoint(
  parts: CheckpointParts,
  metadata: Readonly<Metadata> = {},
): Uint8Array<ArrayBuffer> {
  return scope(() => encodeSafetensors(stateOf(piecesOf(parts)), stamped(metadata)));
}

/** Writes a checkpoint in Node, whole or not at all. The values are those at the call. */
export async function saveCheckpoint(
  path: string | URL,
  parts: CheckpointParts,
  metadata: Readonly<Metadata> = {},
): Promise<void> {
  const [saving] = scope(() => [
    saveSafetensors(path, stateOf(piecesOf(parts)), stamped(metadata)),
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
    scope(() => {
      const pieces = piecesOf(parts);
      const asked = new Set([...Object.keys(parts), RANDOM_PART]);
      const given = Object.entries(tensors).filter(([name]) => asked.has(name.split('.')[0]));
      checkState(stateOf(pieces), Object.fromEntries(given));
      for (const piece of pieces) piece.load(tensors);
    });
    return own;
  } finally {
    dispose(tensors);
  }
}
