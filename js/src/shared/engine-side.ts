// What `fourlane/text` may use of the runtime wherever an engine is, the worker included. The build
// links its imports to the running copy, so that there is one engine and one class of errors.

export { FourlaneError, invalid, messageOf } from '../errors.js';
export { classOf, isArray } from '../kinds.js';
export { CHUNK_BYTES, pushChunk } from '../io/chunks.js';
export { allocating } from '../memory/heap.js';
export { Cancellation } from '../model/cancellation.js';
export { Handle } from '../model/handle.js';
export { LocalSession } from '../model/local-session.js';
export { inSlices, pushInSlices } from '../model/slices.js';
export { moving } from '../model/transport.js';
export { Turns } from '../turns.js';
