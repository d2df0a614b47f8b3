import { promises as fs } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

import { Turns } from '../turns.js';

const DRAFT = /^\.fourlane-[\da-f-]{36}\.partial$/;
/** A draft that nobody has written to for so long was left by a process that was killed. */
const ABANDONED_MS = 60 * 60 * 1000;

async function removeAbandonedDrafts(folder: string): Promise<void> {
  for (const name of (await fs.readdir(folder)).filter((file) => DRAFT.test(file))) {
    const draft = join(folder, name);
    if (Date.now() - (await fs.stat(draft)).mtimeMs > ABANDONED_MS) await fs.rm(draft);
  }
}

async function replace(path: string, bytes: Uint8Array): Promise<void> {
  // A link keeps pointing at the file, and the file keeps its permissions.
  const target = await fs.realpath(path).catch(() => path);
  const old = await fs.stat(target).catch(() => undefined);
  if (old?.isFile() === false) throw new Error('it is not a regular file');
  await removeAbandonedDrafts(dirname(target)).catch(() => undefined);
  const draft = join(dirname(target), `.fourlane-${crypto.randomUUID()}.partial`);
  try {
    const file = await fs.open(draft, 'wx', old?.mode);
    try {
      // Opening applies the umask. Some file systems have no permissions to set.
      if (old !== undefined) await file.chmod(old.mode).catch(() => undefined);
      await file.writeFile(bytes);
      await file.sync();
    } finally {
      await file.close();
    }
    await fs.rename(draft, target);
  } catch (error) {
    await fs.rm(draft, { force: true });
    throw error;
  }
}

const writes = new Turns();

/** Leaves either the old file or the whole new one. Writes take turns, so the last call wins. */
export function writeAtomically(location: string | URL, bytes: Uint8Array): Promise<void> {
  const path = resolve(
    String(location).startsWith('file:') ? fileURLToPath(String(location)) : String(location),
  );
  return writes.take(() => replace(path, bytes));
}
