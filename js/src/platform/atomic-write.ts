import { open, realpath, rename, rm, stat } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

async function replace(path: string, bytes: Uint8Array): Promise<void> {
  // A link keeps pointing at the file, and the file keeps its permissions.
  const target = await realpath(path).catch(() => path);
  const old = await stat(target).catch(() => undefined);
  if (old?.isFile() === false) throw new Error('it is not a regular file');
  const draft = join(dirname(target), `.${crypto.randomUUID()}.partial`);
  try {
    const file = await open(draft, 'wx', old?.mode);
    try {
      // Opening applies the umask. Some file systems have no permissions to set.
      if (old !== undefined) await file.chmod(old.mode).catch(() => undefined);
      await file.writeFile(bytes);
      await file.sync();
    } finally {
      await file.close();
    }
    await rename(draft, target);
  } catch (error) {
    await rm(draft, { force: true });
    throw error;
  }
}

let queue: Promise<unknown> = Promise.resolve();

/** Leaves either the old file or the whole new one. Writes take turns, so the last call wins. */
export function writeAtomically(location: string | URL, bytes: Uint8Array): Promise<void> {
  const path = resolve(
    String(location).startsWith('file:') ? fileURLToPath(String(location)) : String(location),
  );
  const turn = queue.then(() => replace(path, bytes));
  queue = turn.catch(() => undefined);
  return turn;
}
