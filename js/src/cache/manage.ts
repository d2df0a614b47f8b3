import { FourlaneError, invalid, messageOf } from '../errors.js';
import { locationOf } from '../net/location.js';
import { platform } from '../platform/platform.js';
import type { Store } from '../platform/store.js';
import { Copy } from './copy.js';

/** One download, as `listCache` lists it. */
export interface CachedFile {
  /** Its `hf:` name, or its URL without the query. */
  name: string;
  /** How many of its bytes are stored. */
  bytes: number;
  /** False for a download that has not finished. */
  complete: boolean;
}

interface Folder {
  /** Undefined for what a writer has left of a copy that was cleared under it. */
  file: CachedFile | undefined;
  remove(): Promise<void>;
}

async function foldersOf(store: Store | undefined): Promise<Folder[]> {
  // A host that refuses its store has kept nothing in it.
  const names = await store?.folders().catch(() => undefined);
  if (store === undefined || names === undefined) return [];
  const folders: Folder[] = [];
  for (const name of names) {
    const copy = await Copy.open(store, name);
    folders.push({
      file: copy && { name: copy.record.name, bytes: copy.stored, complete: copy.isWhole },
      remove: () => store.remove(name),
    });
  }
  return folders;
}

function filesOf(folders: Folder[]): CachedFile[] {
  return folders.flatMap(({ file }) => file ?? []).sort((a, b) => (a.name < b.name ? -1 : 1));
}

/** The downloads that are kept, by name. */
export async function listCache(): Promise<CachedFile[]> {
  return filesOf(await foldersOf(platform().store));
}

/**
 * Removes all downloads, or those at or under a name that `listCache` gives, such as
 * `hf:owner/repository`. Gives what it removed.
 */
export async function clearCache(name?: string | URL): Promise<CachedFile[]> {
  const prefix = name === undefined ? undefined : locationOf(name)?.replace(/\/$/, '');
  if (name !== undefined && !prefix) throw invalid('clearCache', 'expected a URL or an hf: name');
  const isChosen = ({ file }: Folder): boolean =>
    prefix === undefined ||
    (file?.name.startsWith(prefix) === true && /^($|[/@])/.test(file.name.slice(prefix.length)));
  const chosen = (await foldersOf(platform().store)).filter(isChosen);
  try {
    for (const folder of chosen) await folder.remove();
  } catch (cause) {
    throw new FourlaneError('save_failed', `cannot clear the cache: ${messageOf(cause)}`, {
      cause,
    });
  }
  return filesOf(chosen);
}
