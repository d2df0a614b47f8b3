import { promises as fs } from 'node:fs';

import { writeAtomically } from './atomic-write.js';
import { FORMAT, type Store } from './store.js';
import { cachePath } from './user-folder.mjs';

function pathOf(...parts: string[]): string {
  return cachePath('downloads', FORMAT, ...parts);
}

async function namesIn(path: string): Promise<string[]> {
  try {
    return await fs.readdir(path);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return [];
    throw error;
  }
}

/** The user's cache folder. */
export const nodeStore: Store = {
  folders: () => namesIn(pathOf()),
  files: (folder) => namesIn(pathOf(folder)),
  async read(folder, file, buffer) {
    const handle = await fs.open(pathOf(folder, file));
    const { bytesRead } = await handle.read(buffer).finally(() => handle.close());
    return buffer.subarray(0, bytesRead);
  },

  async write(folder, file, bytes) {
    // A model may be private.
    await fs.mkdir(pathOf(folder), { recursive: true, mode: 0o700 });
    await writeAtomically(pathOf(folder, file), bytes);
  },

  remove: (folder) => fs.rm(pathOf(folder), { recursive: true, force: true, maxRetries: 3 }),
};
