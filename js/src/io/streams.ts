const BUFFER_BYTES = 1 << 20;

interface Reading {
  reader: ReadableStreamGenericReader;
  read: () => Promise<ReadableStreamReadResult<Uint8Array>>;
}

/** Reads into one buffer where the stream allows it, since new ones would pile up as garbage. */
function readerOf(stream: ReadableStream<Uint8Array>): Reading {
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
    const reader = stream.getReader();
    return { reader, read: () => reader.read() };
  }
}

/** A web stream's chunks. If `signal` aborts, this throws its reason. */
export async function* chunksOf(
  stream: ReadableStream<Uint8Array> | null,
  signal: AbortSignal | undefined,
): AsyncIterable<Uint8Array> {
  if (stream === null) return;
  const { reader, read } = readerOf(stream);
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

export function discard(response: Response): void {
  response.body?.cancel().catch(() => undefined);
}
