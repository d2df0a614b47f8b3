import { access, constants } from 'node:fs/promises';
import { dirname } from 'node:path';

import { FourlaneError } from 'fourlane';

import { messageOf } from '../errors.js';
import { writeAtomically } from '../platform/atomic-write.js';

function saveFailure(path: string, cause: unknown): FourlaneError {
  return new FourlaneError('save_failed', `cannot save ${path}: ${messageOf(cause)}`);
}

/** Fails before the work is done, if its result would have nowhere to go. */
export async function checkFolderOf(path: string | undefined): Promise<void> {
  if (path === undefined) return;
  await access(dirname(path), constants.W_OK).catch((cause: unknown) => {
    throw saveFailure(path, cause);
  });
}

/** Writes a file whole or not at all. Ctrl-C waits for it, so that no draft is left behind. */
export async function save(path: string, content: Uint8Array | string): Promise<void> {
  let received: NodeJS.Signals | undefined;
  const hold = (signal: NodeJS.Signals): void => void (received = signal);
  process.on('SIGINT', hold).on('SIGTERM', hold);
  try {
    await writeAtomically(path, typeof content === 'string' ? Buffer.from(content) : content);
  } catch (cause) {
    throw saveFailure(path, cause);
  } finally {
    process.off('SIGINT', hold).off('SIGTERM', hold);
    if (received !== undefined) process.kill(process.pid, received);
  }
}
