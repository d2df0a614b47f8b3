// The build's part of the user's cache folder.

import { randomUUID } from 'node:crypto';
import { existsSync, readdirSync } from 'node:fs';
import { rename, rm, stat, utimes } from 'node:fs/promises';

import { cachePath } from './cache.mjs';
import { runInParallel } from './shell.mjs';

const UNUSED_DAYS_BEFORE_REMOVAL = 14;

/** Makes missing entries of the cache, each whole or not at all. */
export class CachedJobs {
  /** @type {Map<string, (output: string) => Promise<unknown>>} */
  makers = new Map();

  /**
   * @param {string} key
   * @param {(output: string) => Promise<unknown>} make
   */
  add(key, make) {
    const path = cachePath('build', key);
    this.makers.set(path, make);
    return path;
  }

  /** @param {string} activity */
  async finish(activity) {
    const missing = [...this.makers].filter(([path]) => !existsSync(path));
    if (missing.length > 0) console.error(`${activity} (${missing.length} to do)`);
    await runInParallel(
      missing.map(([path, make]) => async () => {
        const draft = `${path}.${randomUUID()}`;
        await make(draft);
        await rename(draft, path).catch((/** @type {unknown} */ error) => {
          if (!existsSync(path)) throw error; // Another build may have got there first.
        });
      }),
    );
    const now = new Date();
    await Promise.all([...this.makers.keys()].map((path) => utimes(path, now, now)));
  }
}

export async function removeUnusedEntries() {
  const cutoff = Date.now() - UNUSED_DAYS_BEFORE_REMOVAL * 24 * 3600 * 1000;
  for (const name of readdirSync(cachePath('build'))) {
    const path = cachePath('build', name);
    const stats = await stat(path).catch(() => undefined);
    if (stats !== undefined && stats.mtimeMs < cutoff)
      await rm(path, { recursive: true, force: true });
  }
}
