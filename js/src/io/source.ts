import { classOf, FourlaneError, loadFailure } from '../errors.js';
import { type ByteStream, platform } from '../platform/platform.js';
import { findOnHub, type HubOptions, isHubName } from './hub.js';

/** A URL, an `hf:` name, a path in Node, or the bytes themselves. */
export type Source = string | URL | ArrayBufferLike | ArrayBufferView | Blob | Response;

export interface SourceOptions extends HubOptions {
  /** Stops the download or the load. The call rejects with the signal's reason. */
  signal?: AbortSignal;
  /** Whether a download is kept for next time. By default it is, where that is safe. */
  cache?: boolean;
}

async function* chunksOf(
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
  } finally {
    signal?.removeEventListener('abort', cancel);
    cancel();
  }
}

/** Undefined unless `value` is a buffer, or a view of one. */
export function toBytes(value: unknown): Uint8Array | undefined {
  if (ArrayBuffer.isView(value))
    return new Uint8Array(value.buffer, value.byteOffset, value.byteLength);
  return classOf(value).endsWith('ArrayBuffer') ? new Uint8Array(value as ArrayBuffer) : undefined;
}

function fromBytes(bytes: Uint8Array): ByteStream {
  // eslint-disable-next-line @typescript-eslint/require-await -- it must be an async iterable.
  async function* chunks(): AsyncIterable<Uint8Array> {
    yield bytes;
  }
  return { chunks: chunks(), size: bytes.length };
}

function fromResponse(response: Response, signal: AbortSignal | undefined): ByteStream {
  if (!response.ok) {
    response.body?.cancel().catch(() => undefined);
    throw new Error(`HTTP ${response.status} ${response.statusText}`.trim());
  }
  // The header counts compressed bytes, and a page is not always told that they are.
  const expectedSize = Number(response.headers.get('content-length')) || undefined;
  return { chunks: chunksOf(response.body, signal), expectedSize };
}

async function open(source: Source, options: SourceOptions): Promise<ByteStream> {
  const { signal } = options;
  const bytes = toBytes(source);
  if (bytes !== undefined) return fromBytes(bytes);
  switch (classOf(source)) {
    case 'Blob':
    case 'File':
      return { chunks: chunksOf((source as Blob).stream(), signal), size: (source as Blob).size };
    case 'Response':
      return fromResponse(source as Response, signal);
    case 'String':
    case 'URL': {
      const location = (source as string | URL).toString();
      if (isHubName(location)) {
        const { address, token } = findOnHub(location, options);
        const headers = token === undefined ? undefined : { Authorization: `Bearer ${token}` };
        return fromResponse(await fetch(address, { signal, headers }), signal);
      }
      return (
        platform().openFile(location) ?? fromResponse(await fetch(location, { signal }), signal)
      );
    }
    default:
      throw new FourlaneError(
        'invalid_argument',
        `expected a URL, path, bytes, Blob or Response, not ${classOf(source)}`,
      );
  }
}

/** Names a source in a message, without the credentials or tokens that a URL may carry. */
function nameOf(source: Source): string {
  const kind = classOf(source);
  if (kind !== 'String' && kind !== 'URL' && kind !== 'Response') return `the ${kind}`;
  const location =
    kind === 'Response' ? (source as Response).url : (source as string | URL).toString();
  if (location.startsWith('data:')) return 'the data: URL';
  return location.replace(/\/\/[^/]*@/, '//').replace(/\?.*/, '') || 'the Response';
}

/** Opens a source. A failure, now or in mid-stream, names the source and the cause. */
export async function openSource(source: Source, options: SourceOptions = {}): Promise<ByteStream> {
  const explain = (cause: unknown): FourlaneError =>
    cause instanceof FourlaneError ? cause : loadFailure(nameOf(source), cause);
  async function* explained(chunks: AsyncIterable<Uint8Array>): AsyncIterable<Uint8Array> {
    try {
      yield* chunks;
    } catch (cause) {
      throw explain(cause);
    }
  }
  try {
    const stream = await open(source, options);
    return { ...stream, chunks: explained(stream.chunks) };
  } catch (cause) {
    throw explain(cause);
  }
}
