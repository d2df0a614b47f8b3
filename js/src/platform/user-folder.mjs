// Plain JavaScript, since the build scripts need it before anything is compiled.

import { homedir } from 'node:os';
import { join } from 'node:path';

/**
 * A path in the user's cache folder, which holds downloads and what the build scripts keep.
 * @param {string[]} parts
 */
export function cachePath(...parts) {
  const { FOURLANE_CACHE, XDG_CACHE_HOME, LOCALAPPDATA } = process.env;
  const usual =
    process.platform === 'darwin'
      ? join(homedir(), 'Library', 'Caches')
      : join(homedir(), '.cache');
  return join(
    FOURLANE_CACHE || join(XDG_CACHE_HOME || LOCALAPPDATA || usual, 'fourlane'),
    ...parts,
  );
}
