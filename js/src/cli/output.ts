import { FourlaneError } from 'fourlane';

import { messageOf } from '../errors.js';
import { writeAtomically } from '../platform/atomic-write.js';

/** Writes a file whole or not at all. Ctrl-C waits for it, so that no draft is left behind. */
export async function save(path: string, content: Uint8Array | string): Promise<void> {
  let received: NodeJS.Signals | undefined;
  const hold = (signal: NodeJS.Signals): void => void (received = signal);
  process.on('SIGINT', hold).on('SIGTERM', hold);
  try {
    await writeAtomically(path, typeof content === 'string' ? Buffer.from(content) : content);
  } catch (cause) {
    throw new FourlaneError('save_failed', `cannot save ${path}: ${messageOf(cause)}`);
  } finally {
    process.off('SIGINT', hold).off('SIGTERM', hold);
    if (received !== undefined) process.kill(process.pid, received);
  }
}
