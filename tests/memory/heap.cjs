// Takes up room in the wasm heap, with storage that the engine's own allocator gives.

const fl = require('fourlane');

const SMALL_HEAP_BYTES = 64 * 2 ** 20;
const PAGE_BYTES = 2 ** 16;
/** With its header and alignment, a block takes a little over 512 bytes. */
const BLOCK_BYTES = 448;

const nativeOf = async () => (await fl.internals.startEngine()).native;

/** Starts the engine as on a host that refuses all but the smallest memory. */
async function initSmall(options) {
  const { Memory } = WebAssembly;
  WebAssembly.Memory = new Proxy(Memory, {
    construct(_, [sizes]) {
      if (sizes.maximum * PAGE_BYTES > SMALL_HEAP_BYTES) throw new RangeError('Out of memory');
      return new Memory(sizes);
    },
  });
  await fl.init(options).finally(() => (WebAssembly.Memory = Memory));
}

/** Fills a small heap. `release(count)` gives back so many blocks, which lie side by side. */
async function fillHeap() {
  const native = await nativeOf();
  // A request that fails makes the pool free its idle blocks, which would break up the room.
  native.allocate(SMALL_HEAP_BYTES);
  const blocks = [];
  for (const size of [BLOCK_BYTES, 1]) {
    for (let block; (block = native.allocate(size)) >= 0;) blocks.push(block);
  }
  blocks.sort((a, b) => a - b);
  const release = (count = Infinity) => {
    for (const block of blocks.splice(-count)) native.release(block);
  };
  return { blocks, release };
}

/** The free bytes of a small heap. Unlike `memory()`, this shows a leak of anything, not only of tensors. */
async function freeBytes() {
  const native = await nativeOf();
  const { liveBytes } = fl.memory();
  const { release } = await fillHeap();
  const filled = native.liveBytes() - liveBytes;
  release();
  return filled;
}

/** Makes all that a new engine allocates from now on lie above `address`. The bytes stay untouched. */
async function occupyBelow(address) {
  const native = await nativeOf();
  const STEP = 2 ** 30;
  let block = native.allocate(STEP);
  for (let size = STEP; block + size < address; block = native.allocate(size))
    size = Math.min(STEP, address - block - size);
  if (block < 0) throw new Error('the heap is too small');
}

module.exports = { fillHeap, freeBytes, initSmall, nativeOf, occupyBelow, SMALL_HEAP_BYTES };
