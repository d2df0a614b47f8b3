import { FourlaneError, invalid } from '../errors.js';
import { classOf } from '../kinds.js';
import { shapeOf } from '../ops/arguments.js';
import { requireEngine } from '../runtime/engine.js';
import { init } from '../runtime/init.js';
import { callWith, takeResults } from '../tensor/dispatch.js';
import type { Tensor } from '../tensor/tensor.js';
import { CHUNK_BYTES, pushChunk } from './chunks.js';
import { type Bytes, bytesOf, encoded, save } from './files.js';
import { openSource, type Source, type SourceOptions } from './source.js';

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

/** Writes a safetensors file in Node, whole or not at all. The values are those at the call. */
export async function saveSafetensors(
  path: string | URL,
  tensors: Readonly<Record<string, Tensor>>,
  metadata?: Readonly<Record<string, string>>,
): Promise<void> {
  await save(path, encodeSafetensors(tensors, metadata));
}
