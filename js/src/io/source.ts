import { download } from '../cache/download.js';
import { FourlaneError, loadFailure } from '../errors.js';
import { classOf, toBytes } from '../kinds.js';
import { requireSuccess } from '../net/http.js';
import { findOnHub, type HubOptions, isHubName } from '../net/hub.js';
import { nameOf } from '../net/location.js';
import { type ByteStream, platform } from '../platform/platform.js';
import { bodyOf, chunksOf } from '../platform/streams.js';

/** A URL, an `hf:` name, a path in Node, or the bytes themselves. */
export type Source = string | URL | ArrayBufferLike | ArrayBufferView | Blob | Response;

/** Options of every call that reads a `Source`. */
export interface SourceOptions extends HubOptions {
  /** Stops the download or the load. The call rejects with the signal's reason. */
  signal?: AbortSignal;
  /**
   * Whether a download is kept for next time. By default, one with an `hf:` name is, and so is one
   * whose URL has no query and whose server gives an ETag or a date, and does not say `no-store`.
   */
  cache?: boolean;
}

export interface OpenOptions extends SourceOptions {
  /** If given, a redirect may lead only to these origins and to the source's own. */
  origins?: readonly string[];
}

function fromBytes(bytes: Uint8Array): ByteStream {
  // eslint-disable-next-line @typescript-eslint/require-await -- it must be an async iterable.
  async function* chunks(): AsyncIterable<Uint8Array> {
    yield bytes;
  }
  return { chunks: chunks(), size: bytes.length };
}

function fromResponse(response: Response, signal: AbortSignal | undefined): ByteStream {
  requireSuccess(response);
  // The header counts compressed bytes, and a page is not always told that they are.
  const expectedSize = Number(response.headers.get('content-length')) || undefined;
  return { chunks: bodyOf(response, signal), expectedSize };
}

async function open(source: Source, options: OpenOptions): Promise<ByteStream> {
  const { signal, cache = true } = options;
  if (typeof cache !== 'boolean')
    throw new FourlaneError(
      'invalid_argument',
      `cache must be true or false, not ${classOf(cache)}`,
    );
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
      if (isHubName(location)) return download(findOnHub(location, options), options);
      return platform().openFile(location) ?? download(location, options);
    }
    default:
      throw new FourlaneError(
        'invalid_argument',
        `expected a URL, path, bytes, Blob or Response, not ${classOf(source)}`,
      );
  }
}

/** Opens a source. A failure, now or in mid-stream, names the source and the cause. */
export async function openSource(source: Source, options: OpenOptions = {}): Promise<ByteStream> {
  const explain = (cause: unknown): unknown => {
    if (options.signal?.aborted) return options.signal.reason;
    return cause instanceof FourlaneError ? cause : loadFailure(nameOf(source), cause);
  };
  async function* explained(chunks: AsyncIterable<Uint8Array>): AsyncIterable<Uint8Array> {
    try {
      for await (const chunk of chunks) {
        options.signal?.throwIfAborted();
        yield chunk;
      }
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
