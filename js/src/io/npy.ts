import { shapeOf } from '../ops/arguments.js';
import { requireEngine } from '../runtime/engine.js';
import { init } from '../runtime/init.js';
import { fromBytes } from '../tensor/create.js';
import { callWith, takeResults } from '../tensor/dispatch.js';
import { through } from '../tensor/temporaries.js';
import type { Tensor } from '../tensor/tensor.js';
import { loadBytes } from './bytes.js';
import { type Bytes, bytesOf, encoded, save } from './files.js';
import type { Source, SourceOptions } from './source.js';

/** Reads the bytes of a .npy file, in either memory order and byte order. */
export function decodeNpy(bytes: Bytes): Tensor {
  const host = requireEngine();
  const view = bytesOf('decodeNpy', bytes);
  return through(
    fromBytes('uint8', [view.length], view, false),
    (file) =>
      takeResults(
        host,
        callWith(host, 'decodeNpy', [file], () => host.native.decodeNpy()),
      )[0],
  );
}

/** The bytes of a .npy file. */
export function encodeNpy(x: Tensor): Uint8Array<ArrayBuffer> {
  const host = requireEngine();
  shapeOf('encodeNpy', x);
  return encoded(
    host,
    callWith(host, 'encodeNpy', [x], () => host.native.encodeNpy()),
  );
}

/** Loads a .npy file. */
export async function loadNpy(source: Source, options?: SourceOptions): Promise<Tensor> {
  await init();
  return decodeNpy(await loadBytes(source, options));
}

/** Writes a .npy file in Node, whole or not at all. */
export async function saveNpy(path: string | URL, x: Tensor): Promise<void> {
  await save(path, encodeNpy(x));
}
