// Decides what comes from the cache and what from the server, and what is kept.

import type { OpenOptions, SourceOptions } from '../io/source.js';
import { type Answer, isOutage, isSameVersion, RemoteFile } from '../net/http.js';
import { type HubFile, isOnHub } from '../net/hub.js';
import { type ByteStream, platform } from '../platform/platform.js';
import type { Store } from '../platform/store.js';
import { discard } from '../platform/streams.js';
import { Copy, removeAll } from './copy.js';

/** How long a whole copy waits for the server to say whether the file has changed. */
const PATIENCE_MS = 4000;

/** Such as a login page, or a site's answer to any unknown path. */
function isWebPage({ response }: Answer): boolean {
  return /^text\/html/i.test(response.headers.get('content-type') ?? '');
}

function invitesKeeping({ response, validator }: Answer): boolean {
  return validator !== undefined && !/no-store/i.test(response.headers.get('cache-control') ?? '');
}

function fromServer(file: RemoteFile, answer: Answer): ByteStream {
  return {
    chunks: file.read(answer, 0, answer),
    expectedSize: answer.length || undefined,
    isWebPage: isWebPage(answer),
  };
}

/** What the copy has, and then the rest from the server. */
function fromCopy(file: RemoteFile, copy: Copy, others: Copy[]): ByteStream {
  const { record, isWhole, stored } = copy;
  async function* chunks(): AsyncIterable<Uint8Array> {
    // The process that completed the copy may have been killed before it removed them.
    if (isWhole) await removeAll(others.filter((other) => other !== copy));
    let position = 0;
    for await (const chunk of copy.read()) {
      position += chunk.length;
      yield chunk;
    }
    if (isWhole && position === stored) return;
    const rest = position === record.length ? [] : file.read(record, position);
    yield* copy.extend(position, rest, others);
  }
  return {
    chunks: chunks(),
    ...(isWhole ? { size: stored, isCached: true } : { expectedSize: record.length }),
  };
}

async function throughStore(
  store: Store,
  copies: Copy[],
  file: RemoteFile,
  { name, isFixed }: Pick<HubFile, 'name' | 'isFixed'>,
  { signal, cache }: SourceOptions,
): Promise<ByteStream> {
  copies.sort((a, b) => Number(b.isWhole) - Number(a.isWhole) || b.stored - a.stored);
  const best = copies.at(0);
  if (best?.isWhole && isFixed) return fromCopy(file, best, []);

  const mayKeep = (answer: Answer): boolean =>
    !isWebPage(answer) && (cache === true || invitesKeeping(answer));
  const copyOf = (answer: Answer): Copy | undefined =>
    copies.find(({ record }) => mayKeep(answer) && isSameVersion(record, answer));
  let answer: Answer;
  try {
    const current = best && copyOf(await file.probe(best.isWhole ? PATIENCE_MS : undefined));
    if (current !== undefined) return fromCopy(file, current, copies);
    answer = await file.get('no-store');
  } catch (error) {
    signal?.throwIfAborted();
    if (!best?.stored || !isOutage(error)) throw error;
    return fromCopy(file, best, []);
  }

  // A server that compresses may give the whole file another ETag than it gave the probe.
  const current = copyOf(answer);
  if (current !== undefined) {
    discard(answer.response);
    return fromCopy(file, current, copies);
  }
  const stream = fromServer(file, answer);
  if (isWebPage(answer)) return stream;
  // An outdated whole copy serves offline until the new one is whole too.
  await removeAll(copies.filter(({ isWhole }) => !isWhole || !mayKeep(answer)));
  if (!mayKeep(answer)) return stream;
  const record = { name, validator: answer.validator, length: answer.length };
  const copy = await Copy.create(store, file.url, record).catch(() => undefined);
  return copy ? { ...stream, chunks: copy.extend(0, stream.chunks, copies) } : stream;
}

/** Opens a URL, or a file on the hub. */
export async function download(
  source: string | HubFile,
  options: OpenOptions,
): Promise<ByteStream> {
  const { signal, origins } = options;
  const isUrl = typeof source === 'string';
  // The hub keeps large files on other hosts, and no model's author decides which.
  const file = isUrl
    ? new RemoteFile(source, undefined, signal, isOnHub(source, options) ? undefined : origins)
    : new RemoteFile(source.address, source.token, signal);
  // A query may be a signature that differs each time, and every one would leave a copy.
  const cache = options.cache ?? (isUrl ? undefined : true);
  const isWanted = /^https?:/.test(file.url) && (cache ?? !file.url.includes('?'));
  const { store } = platform();
  const copies = isWanted && store && (await Copy.of(store, file.url).catch(() => undefined));
  const about = isUrl ? { name: file.url.replace(/\?.*/, ''), isFixed: false } : source;
  const stream = copies
    ? await throughStore(store, copies, file, about, { signal, cache })
    : fromServer(file, await file.get('default'));
  return { ...stream, origin: file.origin };
}
