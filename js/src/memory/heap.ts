// Decides which cells are in the wasm heap. Finalizers run only between tasks, so they cannot save
// a synchronous loop that forgets to dispose. Past a budget, the cells that were used longest ago
// move out instead, and this module drops all references to them: the garbage collector frees
// those that are dead, and the others move back when they are next used.

import { engine, type Engine } from '../runtime/engine.js';
import type { Cell } from './cell.js';
import { pruneScopes } from './pruning.js';

/** For cells that may be garbage. One that has moved out and come back has proved that it is not. */
const MAX_UNPROVEN_BYTES = 192 * 2 ** 20;
const CELL_BUDGET = 16_384;

// A run or a load cannot move cells out midway, so they must leave it room in a small heap too.
const unprovenByteBudget = (host: Engine): number =>
  Math.min(MAX_UNPROVEN_BYTES, host.memoryLimit / 8);
const byteBudget = (host: Engine): number => host.memoryLimit / 2;

let newest: Cell | null = null;
let oldest: Cell | null = null;
let cellCount = 0;
let byteCount = 0;
let unprovenByteCount = 0;
let unwatchedCount = 0;
let isWatchScheduled = false;
/** Counts down by the 4 KiB pages of each cell that is admitted. */
let pagesUntilPruning = CELL_BUDGET;

const finalizers = new FinalizationRegistry<Cell>(free);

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

function touch(cell: Cell): void {
  if (cell === newest) return;
  unlink(cell);
  link(cell);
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
  if (!cell.hasMovedOut) unprovenByteCount += cell.size;
  unwatchedCount++;
  pagesUntilPruning -= 1 + (cell.size >>> 12);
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
  if (!cell.hasMovedOut) unprovenByteCount -= cell.size;
  engine?.native.release(cell.handle);
  cell.handle = 0;
}

function moveOut(host: Engine, cell: Cell): void {
  const bytes = host.bytes(cell.handle, 0, cell.size).slice();
  free(cell);
  cell.outside = bytes;
  cell.hasMovedOut = true;
}

function moveAllOut(): void {
  while (engine !== undefined && oldest !== null) moveOut(engine, oldest);
}

/** Moves cells out, oldest first, while `shouldContinue` holds. Call it only between native calls. */
function evictWhile(host: Engine, shouldContinue: (host: Engine) => boolean, spared = 0): void {
  for (let left = cellCount - spared; left > 0 && oldest !== null && shouldContinue(host); left--) {
    if (host.native.isHeldByEngine(oldest.handle)) touch(oldest);
    else moveOut(host, oldest);
  }
}

/** Above the budgets while the engine holds more than they allow, as it does on a long tape. */
let unprovenByteLimit = 0;
let byteLimit = 0;
let cellLimit = 0;

function isOverBudget(host: Engine): boolean {
  return (
    unprovenByteCount > unprovenByteBudget(host) ||
    byteCount > byteBudget(host) ||
    cellCount > CELL_BUDGET
  );
}

/** It grows by a factor, so that all the futile searches together take linear time. */
function limitFor(used: number, budget: number): number {
  return used > budget ? used * 1.25 : budget;
}

function setLimits(host: Engine): void {
  unprovenByteLimit = limitFor(unprovenByteCount, unprovenByteBudget(host));
  byteLimit = limitFor(byteCount, byteBudget(host));
  cellLimit = limitFor(cellCount, CELL_BUDGET);
}

export function enforceBudget(host: Engine): void {
  if (!isOverBudget(host)) {
    setLimits(host);
  } else if (
    unprovenByteCount > unprovenByteLimit ||
    byteCount > byteLimit ||
    cellCount > cellLimit
  ) {
    evictWhile(host, isOverBudget, 1);
    setLimits(host);
  }
  if (pagesUntilPruning < 0) pagesUntilPruning = CELL_BUDGET + pruneScopes();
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
  cell.stamp = 0;
  const bytes = cell.outside;
  if (bytes === null) {
    touch(cell);
    return true;
  }
  const handle = host.native.allocate(cell.size);
  if (handle < 0) return false;
  host.bytes(handle, 0, cell.size).set(bytes);
  cell.outside = null;
  admit(host, cell, handle, anchor);
  return true;
}

let lastStamp = 0;

/**
 * A number that stays the same only while the cell's bytes do. Only the engine writes to them, and
 * only to a cell that `moveIn` has readied for a call, or that it holds: that one gets 0.
 */
export function stampOf(cell: Cell): number {
  if (cell.handle !== 0 && engine?.native.isHeldByEngine(cell.handle)) return 0;
  return (cell.stamp ||= ++lastStamp);
}

/** What `memory` gives. */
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
