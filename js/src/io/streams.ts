/** A web stream's chunks. If `signal` aborts, this throws its reason. */
export async function* chunksOf(
  stream: ReadableStream<Uint8Array> | null,
  signal: AbortSignal | undefined,
): AsyncIterable<Uint8Array> {
  if (stream === null) return;
  const reader = stream.getReader();
  // Cancelling also ends a read that is waiting on a stalled stream.
  const cancel = (): void => void reader.cancel().catch(() => undefined);
  signal?.addEventListener('abort', cancel);
  try {
    signal?.throwIfAborted();
    for (let next = await reader.read(); !next.done; next = await reader.read()) yield next.value;
    signal?.throwIfAborted();
  } finally {
    signal?.removeEventListener('abort', cancel);
    cancel();
  }
}

export function discard(response: Response): void {
  response.body?.cancel().catch(() => undefined);
}
