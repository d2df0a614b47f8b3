const BUFFER_BYTES = 1 << 20;

interface Reading {
  reader: ReadableStreamGenericReader;
  read: () => Promise<ReadableStreamReadResult<Uint8Array>>;
}

/** Reads into one buffer, since new ones would pile up as garbage. Undefined if the stream cannot. */
function reusingReader(stream: ReadableStream<Uint8Array>): Reading | undefined {
  try {
    const reader = stream.getReader({ mode: 'byob' });
    let buffer = new ArrayBuffer(BUFFER_BYTES);
    const read: Reading['read'] = async () => {
      const next = await reader.read(new Uint8Array(buffer));
      if (!next.done) buffer = next.value.buffer;
      return next;
    };
    return { reader, read };
  } catch {
    return undefined;
  }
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
    (isMadeByHost ? reusingReader(stream) : undefined) ?? plainReader(stream);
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
