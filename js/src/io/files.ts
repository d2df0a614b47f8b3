// What the file formats share.

import { FourlaneError, invalid, messageOf } from '../errors.js';
import { classOf, toBytes } from '../kinds.js';
import { platform } from '../platform/platform.js';
import type { Engine } from '../runtime/engine.js';
import { takeResults } from '../tensor/dispatch.js';
import { through } from '../tensor/temporaries.js';

export type Bytes = ArrayBufferLike | ArrayBufferView;

export function bytesOf(user: string, bytes: Bytes): Uint8Array {
  const view = toBytes(bytes);
  if (view === undefined) throw invalid(user, `expected bytes, not ${classOf(bytes)}`);
  return view;
}

/** Takes the file that the engine has just written. */
export function encoded(host: Engine, count: number): Uint8Array<ArrayBuffer> {
  return through(takeResults(host, count)[0], (file) => file.data() as Uint8Array<ArrayBuffer>);
}

export async function save(path: string | URL, bytes: Uint8Array): Promise<void> {
  if (typeof path !== 'string' && classOf(path) !== 'URL')
    throw invalid('save', `expected a path or a file URL, not ${classOf(path)}`);
  try {
    await platform().writeFile(path, bytes);
  } catch (cause) {
    throw new FourlaneError('save_failed', `cannot save ${String(path)}: ${messageOf(cause)}`, {
      cause,
    });
  }
}
