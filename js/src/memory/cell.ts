/**
 * The bytes of one storage, shared by all its views. They are in one of two states: in the wasm
 * heap, where ops can reach them, or outside it in an ordinary array that the garbage collector
 * can free.
 */
export class Cell {
  /** The engine's storage, or 0 while the bytes are outside. */
  handle = 0;
  outside: Uint8Array | null = null;
  /** How many tensors view it and have not been disposed of. */
  views = 0;
  hasMovedOut = false;
  /** Names the bytes as they are now, or is 0. See `stampOf`. */
  stamp = 0;

  // While it is in the heap: its neighbours in order of use, and the state of its finalizer.
  newer: Cell | null = null;
  older: Cell | null = null;
  /** The object to watch for collection, held only until it is registered. */
  unwatchedAnchor: object | null = null;

  constructor(readonly size: number) {}
}
