import { platform } from './platform.js';

const BUFFER_BYTES = 1 << 20;

interface Reading {
  reader: ReadableStreamGenericReader;
  read: () => Promise<ReadableStreamReadResult<Uint8Array>>;
}

/** Reads into one buffer. */
function reusingReader(stream: ReadableStream<Uint8Array>): Reading {
  const reader = stream.getReader({ mode: 'byob' });
  let buffer = new ArrayBuffer(BUFFER_BYTES);
  const read: Reading['read'] = async () => {
    const next = await reader.read(new Uint8Array(buffer));
    if (!next.done) buffer = next.value.buffer;
    return next;
  };
  return { reader, read };
}

/** Frees each chunk when the next is asked for. */
function freeingReader(
  stream: ReadableStream<Uint8Array>,
  free: (buffer: ArrayBufferLike) => void,
): Reading {
  const reader = stream.getReader();
  let last: Uint8Array | undefined;
  const read: Reading['read'] = async () => {
    if (last && last.length === last.buffer.byteLength) free(last.buffer);
    const next = await reader.read();
    last = next.value;
    return next;
  };
  return { reader, read };
}

/**
 * A reader whose chunks do not pile up as garbage. Undefined unless the stream is a byte stream,
 * since only that kind takes a buffer to fill, or owns the chunks that it gives.
 */
function thriftyReader(stream: ReadableStream<Uint8Array>): Reading | undefined {
  try {
    stream.getReader({ mode: 'byob' }).releaseLock();
  } catch {
    return undefined;
  }
  const { freeChunk } = platform();
  return freeChunk ? freeingReader(stream, freeChunk) : reusingReader(stream);
}

function plainReader(stream: ReadableStream<Uint8Array>): Reading {
  const reader = stream.getReader();
  return { reader, read: () => reader.read() };
}

/**
 * A web stream's chunks. If `signal` aborts, this throws its reason. A stream that a program made
 * is not given a buffer to fill, since it may close without answering, and the read would never end.
 */
export async function* chunksOf(
  stream: ReadableStream<Uint8Array> | null,
  signal: AbortSignal | undefined,
  isMadeByHost = true,
): AsyncIterable<Uint8Array> {
  if (stream === null) return;
  const { reader, read } =
    (isMadeByHost ? thriftyReader(stream) : undefined) ?? plainReader(stream);
  // Cancelling also ends a read that is waiting on a stalled stream.
  const cancel = (): void => void reader.cancel().catch(() => undefined);
  signal?.addEventListener('abort', cancel);
  try {
    signal?.throwIfAborted();
    for (let next = await read(); !next.done; next = await read()) yield next.value;
    signal?.throwIfAborted();
  } finally {
    signal?.removeEventListener('abort', cancel);
    cancel();
  }
}

export function bodyOf(
  response: Response,
  signal: AbortSignal | undefined,
): AsyncIterable<Uint8Array> {
  return chunksOf(response.body, signal, response.type !== 'default');
}

export function discard(response: Response): void {
  response.body?.cancel().catch(() => undefined);
}
