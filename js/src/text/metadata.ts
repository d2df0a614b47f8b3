import type { Source, SourceOptions } from '../io/source.js';
import { CHUNK_BYTES, startEngine } from '../shared/caller-side.js';
import { Decoder } from './decoder.js';
import { Shard } from './shard.js';
import type { Metadata } from './vocabulary.js';

/** The keys of a GGUF file, whether or not it can run. Only its header is read. */
export async function readMetadata(source: Source, options: SourceOptions): Promise<Metadata> {
  const decoder = new Decoder(await startEngine(), {});
  const shard = new Shard(source, options);
  try {
    for (let bytes; (bytes = await shard.read(CHUNK_BYTES));)
      if (decoder.pushHeader({ file: 0, bytes }) !== undefined) break;
    return decoder.metadata();
  } finally {
    decoder.handle.dispose();
    await shard.close();
  }
}
