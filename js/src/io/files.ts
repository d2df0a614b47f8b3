// Files of tensors that Python's libraries open and write.

import { FourlaneError, invalid } from '../errors.js';
import { classOf, toBytes } from '../kinds.js';
import { shapeOf } from '../ops/arguments.js';
import { platform } from '../platform/platform.js';
import { type Engine, requireEngine } from '../runtime/engine.js';
import { init } from '../runtime/init.js';
import { fromBytes } from '../tensor/create.js';
import { callWith, takeResults } from '../tensor/dispatch.js';
import { through } from '../tensor/temporaries.js';
import type { Tensor } from '../tensor/tensor.js';
import { loadBytes } from './bytes.js';
import { CHUNK_BYTES, pushChunk } from './chunks.js';
import { openSource, type Source, type SourceOptions } from './source.js';

type Bytes = ArrayBufferLike | ArrayBufferView;

function bytesOf(user: string, bytes: Bytes): Uint8Array {
  const view = toBytes(bytes);
  if (view === undefined) throw invalid(user, `expected bytes, not ${classOf(bytes)}`);
  return view;
}

function encoded(host: Engine, count: number): Uint8Array<ArrayBuffer> {
  return through(takeResults(host, count)[0], (file) => file.data() as Uint8Array<ArrayBuffer>);
}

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

/** What a safetensors file holds. */
export interface Safetensors {
  tensors: Record<string, Tensor>;
  metadata: Record<string, string>;
}

class SafetensorsReader {
  private readonly host = requireEngine();
  private readonly handle = this.host.check(this.host.native.startArchive());

  push(bytes: Uint8Array): void {
    for (let done = 0; done < bytes.length; done += CHUNK_BYTES) {
      pushChunk(this.host, bytes.subarray(done, done + CHUNK_BYTES), (address, length) =>
        this.host.native.pushArchive(this.handle, address, length),
      );
    }
  }

  finish(): Safetensors {
    const { host } = this;
    if (host !== requireEngine())
      throw new FourlaneError('disposed', 'the engine was shut down while a file was loading');
    const tensors = takeResults(host, host.native.finishArchive(this.handle));
    const texts = JSON.parse(host.native.takeText()) as string[];
    const pairs = texts.slice(tensors.length);
    return {
      tensors: Object.fromEntries(tensors.map((x, i) => [texts[i], x])),
      metadata: Object.fromEntries(
        pairs.flatMap((key, i) => (i % 2 === 0 ? [[key, pairs[i + 1]]] : [])),
      ),
    };
  }

  dispose(): void {
    this.host.native.destroyArchive(this.handle);
  }
}

/** Reads the bytes of a safetensors file. */
export function decodeSafetensors(bytes: Bytes): Safetensors {
  const reader = new SafetensorsReader();
  try {
    reader.push(bytesOf('decodeSafetensors', bytes));
    return reader.finish();
  } finally {
    reader.dispose();
  }
}

/** The bytes of a safetensors file, which may take up to 2 GiB. */
export function encodeSafetensors(
  tensors: Readonly<Record<string, Tensor>>,
  metadata: Readonly<Record<string, string>> = {},
): Uint8Array<ArrayBuffer> {
  const user = 'encodeSafetensors';
  const host = requireEngine();
  if (classOf(tensors) !== 'Object' || classOf(metadata) !== 'Object')
    throw invalid(user, 'expected an object of tensors, and one of strings');
  const values = Object.values(tensors);
  for (const x of values) shapeOf(user, x);
  const texts = [...Object.keys(tensors), ...Object.entries(metadata).flat()];
  for (const text of texts) {
    if (typeof text !== 'string' || /\p{Surrogate}/u.test(text))
      throw invalid(
        user,
        `names and metadata must be well-formed strings, not ${classOf(text)} ${text}`,
      );
  }
  return encoded(
    host,
    callWith(host, user, values, () =>
      host.native.encodeArchive(host.text(JSON.stringify(texts)), values.length),
    ),
  );
}

/** Loads a .npy file. */
export async function loadNpy(source: Source, options?: SourceOptions): Promise<Tensor> {
  await init();
  return decodeNpy(await loadBytes(source, options));
}

/** Loads a safetensors file. Its tensors go into place as they arrive. */
export async function loadSafetensors(
  source: Source,
  options?: SourceOptions,
): Promise<Safetensors> {
  await init();
  const reader = new SafetensorsReader();
  try {
    for await (const chunk of (await openSource(source, options)).chunks) reader.push(chunk);
    return reader.finish();
  } finally {
    reader.dispose();
  }
}

async function save(path: string | URL, bytes: Uint8Array): Promise<void> {
  if (typeof path !== 'string' && classOf(path) !== 'URL')
    throw invalid('save', `expected a path or a file URL, not ${classOf(path)}`);
  try {
    await platform().writeFile(path, bytes);
  } catch (cause) {
    throw new FourlaneError(
      'save_failed',
      `cannot save ${String(path)}: ${(cause as Error).message}`,
      { cause },
    );
  }
}

/** Writes a .npy file in Node, whole or not at all. */
export async function saveNpy(path: string | URL, x: Tensor): Promise<void> {
  await save(path, encodeNpy(x));
}

/** Writes a safetensors file in Node, whole or not at all. The values are those at the call. */
export async function saveSafetensors(
  path: string | URL,
  tensors: Readonly<Record<string, Tensor>>,
  metadata?: Readonly<Record<string, string>>,
): Promise<void> {
  await save(path, encodeSafetensors(tensors, metadata));
}
