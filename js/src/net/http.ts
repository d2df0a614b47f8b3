// Reads a file from a server, and carries on where the connection breaks.
//
// A page may send `Range` to another origin without a preflight, but not `If-Range` or
// `If-None-Match`. So versions are compared here, and not by the server.

import { platform } from '../platform/platform.js';
import { bodyOf, discard } from '../platform/streams.js';
import { fetchWithin } from './redirects.js';

/** The pauses before each try to resume. They start over when bytes arrive. */
const RETRY_MS = [100, 400, 1500];

class HttpError extends Error {
  readonly status: number;

  constructor({ status, statusText }: Response) {
    const hint = status === 401 || status === 403 ? '; it may be private, or need a token' : '';
    super(`HTTP ${status} ${statusText}`.trim() + hint);
    this.status = status;
  }
}

/** Whether a failure says nothing about the file, and may pass. */
export function isOutage(error: unknown): boolean {
  return !(error instanceof HttpError) || error.status >= 500 || [408, 429].includes(error.status);
}

export function requireSuccess(response: Response): void {
  if (response.ok) return;
  discard(response);
  throw new HttpError(response);
}

/** What tells one state of a file from another. */
export interface Version {
  /** The ETag, or else the date of the last change. */
  validator?: string;
  /** As the server declares it. A page is not always told that this counts compressed bytes. */
  length?: number;
}

export function isSameVersion(a: Version, b: Version): boolean {
  if (a.validator === undefined || a.validator !== b.validator) return false;
  return a.length === undefined || b.length === undefined || a.length === b.length;
}

export interface Answer extends Version {
  response: Response;
  /** Where in the file the body begins. */
  start: number;
}

function describe(response: Response, start: number, isOpenEnded: boolean): Answer {
  const { headers } = response;
  const validator = headers.get('etag') ?? headers.get('last-modified') ?? undefined;
  const declared = headers.has('content-encoding') ? null : headers.get('content-length');
  const count = declared === null ? undefined : Number(declared);
  if (response.status !== 206) return { response, validator, start: 0, length: count };
  const range = /^bytes (\d+)-\d+\/(\d+)$/.exec(headers.get('content-range') ?? '');
  if (range !== null)
    return { response, validator, start: Number(range[1]), length: Number(range[2]) };
  // Another origin may hide Content-Range.
  const length = isOpenEnded && count !== undefined ? start + count : undefined;
  return { response, validator, start, length };
}

export class RemoteFile {
  readonly url: string;
  /** Where a redirect has led, if there was one. */
  origin: string | undefined;

  /** With `origins`, a redirect may lead only to those and to the file's own. */
  constructor(
    address: string,
    private readonly token: string | undefined,
    private readonly signal: AbortSignal | undefined,
    private readonly origins?: readonly string[],
  ) {
    try {
      this.url = new Request(address).url.replace(/#.*/s, '');
    } catch {
      // The host's own message would quote the password.
      throw new Error('it is not a valid URL, or it holds a user name and password');
    }
  }

  /** Asks for the whole file. `cache` is for the browser's own HTTP cache. */
  async get(cache: RequestCache): Promise<Answer> {
    return describe(await this.request({}, cache, this.signal), 0, true);
  }

  /** Asks for one byte, to learn the version. Gives up after `patience` milliseconds, if given. */
  async probe(patience?: number): Promise<Answer> {
    const controller = new AbortController();
    const abort = (): void => {
      controller.abort();
    };
    this.signal?.throwIfAborted();
    this.signal?.addEventListener('abort', abort);
    const timer = patience === undefined ? undefined : setTimeout(abort, patience);
    try {
      const response = await this.request({ Range: 'bytes=0-0' }, 'no-store', controller.signal);
      discard(response);
      return describe(response, 0, false);
    } finally {
      clearTimeout(timer);
      this.signal?.removeEventListener('abort', abort);
    }
  }

  /** The bytes of `version` from `position` on, beginning with the answer `first` if there is one. */
  async *read(version: Version, position: number, first?: Answer): AsyncIterable<Uint8Array> {
    for (let failures = 0; ; first = undefined) {
      try {
        const answer = first ?? (await this.resume(version, position));
        if (answer === undefined) break;
        const { response, length } = answer;
        let end = answer.start;
        for await (const chunk of bodyOf(response, this.signal)) {
          end += chunk.length;
          if (end <= position) continue;
          const unseen = chunk.subarray(Math.max(0, chunk.length - (end - position)));
          position = end;
          failures = 0;
          yield unseen;
        }
        const mayBeCompressed = response.type === 'cors' && response.status !== 206;
        if (end >= position && (mayBeCompressed || end >= (length ?? 0))) return;
        throw new Error('the server sent too few bytes');
      } catch (cause) {
        this.signal?.throwIfAborted();
        if (version.validator === undefined || !isOutage(cause) || failures === RETRY_MS.length) {
          const of = version.length === undefined ? '' : ` of ${version.length}`;
          throw new Error(`the download was cut off after ${position}${of} bytes`, { cause });
        }
        await platform().sleep(RETRY_MS[failures++]);
      }
    }
    throw new Error('it changed on the server during the download; try again');
  }

  /** An answer that begins at or before `position`. Undefined if the file has changed. */
  private async resume(version: Version, position: number): Promise<Answer | undefined> {
    // A server that compresses may give a range another ETag, so the whole file is the last resort.
    // The range overlaps by a byte, since one that begins at the file's end is an error.
    const start = Math.max(0, position - 1);
    for (const headers of [{ Range: `bytes=${start}-` }, {}]) {
      const answer = describe(await this.request(headers, 'no-store', this.signal), start, true);
      if (isSameVersion(version, answer) && answer.start <= position) return answer;
      discard(answer.response);
    }
    return undefined;
  }

  private async request(
    { Range }: { Range?: string },
    cache: RequestCache,
    signal: AbortSignal | undefined,
  ): Promise<Response> {
    const headers = new Headers(Range === undefined ? {} : { Range });
    // `fetch` drops this header at a redirect to another origin.
    if (this.token !== undefined) headers.set('Authorization', `Bearer ${this.token}`);
    const response = await (this.origins
      ? fetchWithin(this.url, this.origins, { headers, cache, signal })
      : fetch(this.url, { headers, cache, signal }));
    if (response.redirected) this.origin = new URL(response.url).origin;
    // The file is empty, or has shrunk.
    if (response.status === 416 && Range !== undefined) {
      discard(response);
      return this.request({}, cache, signal);
    }
    requireSuccess(response);
    return response;
  }
}
