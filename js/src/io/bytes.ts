import type { LoadOptions } from '../model/load.js';
import { openSource, type Source, type SourceOptions } from './source.js';

/** Loads a whole file, such as a tokenizer or a list of labels, in the way that models are loaded. */
export async function loadBytes(
  source: Source,
  options: SourceOptions & Pick<LoadOptions, 'onProgress'> = {},
): Promise<Uint8Array<ArrayBuffer>> {
  const { chunks, size, expectedSize: total = size } = await openSource(source, options);
  const parts: Uint8Array[] = [];
  let loaded = 0;
  for await (const chunk of chunks) {
    parts.push(chunk);
    loaded += chunk.length;
    options.onProgress?.({
      loaded,
      total: total !== undefined && loaded <= total ? total : undefined,
    });
  }
  const bytes = new Uint8Array(loaded);
  for (const part of parts.reverse()) bytes.set(part, (loaded -= part.length));
  return bytes;
}
