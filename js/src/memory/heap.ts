// Decides which cells are in the wasm heap. Finalizers run only between tasks, so they cannot save
// a synchronous loop that forgets to dispose. Past a budget, the cells that were used longest ago
// move out instead, and this module drops all references to them: the garbage collector frees
// those that are dead, and the others move back when they are next used.

import { type Engine, engine } from '../runtime/engine.js';
import type { Cell } from './cell.js';

const INITIAL_BYTE_BUDGET = 192 * 2 ** 20;
const MAX_BYTE_BUDGET = 2 ** 31;
const CELL_BUDGET = 16_384;
const LARGE_CELL_BYTES = 2 ** 16;

let newest: Cell | null = null;
let oldest: Cell | null = null;
let cellCount = 0;
let byteCount = 0;
let byteBudget = INITIAL_BYTE_BUDGET;
let unwatchedCount = 0;
let isWatchScheduled = false;

const finalizers = new FinalizationRegistry<Cell>(free);
/** The bytes of large cells that were moved out, as opposed to made outside. */
const evicted = new WeakSet<Uint8Array>();

function link(cell: Cell): void {
  cell.older = newest;
  if (newest === null) oldest = cell;
  else newest.newer = cell;
  newest = cell;
}

function unlink(cell: Cell): void {
  const { newer, older } = cell;
  if (newer === null) newest = older;
  else newer.older = older;
  if (older === null) oldest = newer;
  else older.newer = newer;
  cell.newer = cell.older = null;
}

/** Registering costs more than a small op, so it waits to see which cells outlive the task. */
function watchSurvivors(): void {
  isWatchScheduled = false;
  for (let cell = newest; cell !== null && unwatchedCount > 0; cell = cell.older) {
    if (cell.unwatchedAnchor === null) continue;
    finalizers.register(cell.unwatchedAnchor, cell, cell);
    cell.unwatchedAnchor = null;
    unwatchedCount--;
  }
}

/** Takes charge of a reference to storage. It is freed, at the latest, once `anchor` is collected. */
export function admit(host: Engine, cell: Cell, handle: number, anchor: object): void {
  cell.handle = handle;
  cell.unwatchedAnchor = anchor;
  link(cell);
  cellCount++;
  byteCount += cell.size;
  unwatchedCount++;
  if (!isWatchScheduled) {
    isWatchScheduled = true;
    void Promise.resolve().then(watchSurvivors);
  }
  if (!host.onShutdown.has(moveAllOut)) host.onShutdown.add(moveAllOut);
}

/** Frees the cell's bytes, wherever they are. */
export function free(cell: Cell): void {
  cell.outside = null;
  if (cell.handle === 0) return;
  if (cell.unwatchedAnchor === null) {
    finalizers.unregister(cell);
  } else {
    cell.unwatchedAnchor = null;
    unwatchedCount--;
  }
  unlink(cell);
  cellCount--;
  byteCount -= cell.size;
  engine?.native.release(cell.handle);
  cell.handle = 0;
}

function moveOut(host: Engine, cell: Cell): void {
  const bytes = host.bytes(cell.handle, 0, cell.size).slice();
  free(cell);
  cell.outside = bytes;
  if (cell.size >= LARGE_CELL_BYTES) evicted.add(bytes);
}

function moveAllOut(): void {
  while (engine !== undefined && oldest !== null) moveOut(engine, oldest);
  byteBudget = INITIAL_BYTE_BUDGET;
}

/** Moves cells out, oldest first, while `shouldContinue` holds. Call it only between native calls. */
function evictWhile(host: Engine, shouldContinue: (cell: Cell) => boolean): void {
  for (let cell = oldest; cell !== null && shouldContinue(cell);) {
    const next: Cell | null = cell.newer;
    if (!host.native.isHeldByEngine(cell.handle)) moveOut(host, cell);
    cell = next;
  }
}

function isOverBudget(cell: Cell): boolean {
  return cell !== newest && (byteCount > byteBudget || cellCount > CELL_BUDGET);
}

export function enforceBudget(host: Engine): void {
  if (byteCount > byteBudget || cellCount > CELL_BUDGET) evictWhile(host, isOverBudget);
}

/** Throws the error of a native call that has failed, unless moving everything out makes room for it. */
export function retryOutOfMemory(host: Engine, attempt: () => number): number {
  const error = host.lastError();
  if (error.code !== 'out_of_memory' || cellCount === 0) throw error;
  evictWhile(host, () => true);
  return host.check(attempt());
}

/** Makes a native call that allocates, and can be repeated if it fails. */
export function allocating(host: Engine, attempt: () => number): number {
  const result = attempt();
  return result < 0 ? retryOutOfMemory(host, attempt) : result;
}

/** Marks the cell as just used, and moves it in if it is outside. Gives false if it does not fit. */
export function moveIn(host: Engine, cell: Cell, anchor: object): boolean {
  const bytes = cell.outside;
  if (bytes === null) {
    if (cell !== newest) {
      unlink(cell);
      link(cell);
    }
    return true;
  }
  const handle = host.native.allocate(cell.size);
  if (handle < 0) return false;
  host.bytes(handle, 0, cell.size).set(bytes);
  cell.outside = null;
  admit(host, cell, handle, anchor);
  // A cell that comes back was alive, so the working set is larger than the budget.
  if (evicted.has(bytes)) byteBudget = Math.min(byteBudget + cell.size, MAX_BYTE_BUDGET);
  return true;
}

export interface MemoryInfo {
  /** The size of this thread's wasm memory, which never shrinks until `shutdown`. */
  heapBytes: number;
  /** The part of it that tensors and models are using. */
  liveBytes: number;
  /** The tensors whose bytes are in it. */
  tensors: number;
}

/** Reports on this thread's wasm memory. Models in a worker have their own. */
export function memory(): MemoryInfo {
  let tensors = 0;
  for (let cell = newest; cell !== null; cell = cell.older) tensors += cell.views;
  return {
    heapBytes: engine?.native.wasmMemory.buffer.byteLength ?? 0,
    liveBytes: engine?.native.liveBytes() ?? 0,
    tensors,
  };
}
