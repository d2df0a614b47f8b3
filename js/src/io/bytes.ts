import { progressOf, type ProgressOptions } from './progress.js';
import { openSource, type Source, type SourceOptions } from './source.js';

/** Loads a whole file, such as a tokenizer or a list of labels, in the way that models are loaded. */
export async function loadBytes(
  source: Source,
  options: SourceOptions & ProgressOptions = {},
): Promise<Uint8Array<ArrayBuffer>> {
  const { chunks, size, expectedSize: total = size } = await openSource(source, options);
  const parts: Uint8Array[] = [];
  let loaded = 0;
  for await (const chunk of chunks) {
    parts.push(new Uint8Array(chunk));
    loaded += chunk.length;
    options.onProgress?.(progressOf(loaded, total));
  }
  const bytes = new Uint8Array(loaded);
  for (const part of parts.reverse()) bytes.set(part, (loaded -= part.length));
  return bytes;
}
