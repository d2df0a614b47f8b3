import type { Source } from '../io/source.js';
import type { Cancellation } from '../model/cancellation.js';
import type { Channel } from '../model/channel.js';
import type { LoadOptions } from '../model/load.js';
import {
  CHUNK_BYTES,
  confined,
  fileNameOf,
  findBeside,
  invalid,
  isArray,
  withSignal,
} from '../shared/caller-side.js';
import type { DecoderOptions } from './decoder.js';
import { LanguageModel } from './language-model.js';
import { LanguageSession } from './language-session.js';
import { openChannel } from './open.js';
import { Shard } from './shard.js';

/** Options of `loadLanguageModel`. */
export interface LanguageModelOptions
  extends DecoderOptions, Omit<LoadOptions, 'outputs' | 'sizes' | 'externalData'> {}

const USER = 'loadLanguageModel';
const FIRST_SHARD = /-00001(-of-\d{5}\.gguf)$/;
const PROGRESS_BYTES = 1 << 22;

function validate({ contextLength = 1, cacheDtype = 'float16' }: DecoderOptions): void {
  if (!Number.isInteger(contextLength) || contextLength < 1 || contextLength >= 2 ** 31)
    throw invalid(USER, `contextLength must be a whole number above 0, not ${contextLength}`);
  if (!['float16', 'float32'].includes(cacheDtype))
    throw invalid(USER, `cacheDtype must be "float16" or "float32", not "${cacheDtype}"`);
}

/** The shards after the first: those that were given, or else those that its name points to. */
async function otherShards([first, ...given]: readonly Source[], count: number): Promise<Source[]> {
  if (given.length === count - 1) return given;
  const name = fileNameOf(first) ?? '';
  if (given.length > 0 || !FIRST_SHARD.test(name)) {
    throw invalid(
      USER,
      `the model is in ${count} ${count === 1 ? 'file' : 'shards'}, not ${given.length + 1}; give them all in order, or a first one whose name ends like -00001-of-00003.gguf`,
    );
  }
  const found = Array.from({ length: count - 1 }, (_, index) => {
    const number = String(index + 2).padStart(5, '0');
    return findBeside(first, name.replace(FIRST_SHARD, `-${number}$1`), 'the shard');
  });
  return (await Promise.all(found)).filter((shard) => shard !== undefined);
}

/** Gives the number of shards. */
async function readHeader(
  link: Channel<LanguageSession>,
  file: number,
  shard: Shard,
  cancellation: Cancellation,
): Promise<number> {
  for (let bytes; (bytes = await shard.read(CHUNK_BYTES));) {
    cancellation.throwIfCancelled();
    // Sending a view would copy the whole of its buffer.
    const used = await link.call(
      'pushHeader',
      { file, bytes: new Uint8Array(bytes) },
      cancellation,
    );
    if (used === undefined) continue;
    shard.position -= bytes.length - used;
    break;
  }
  return link.call('endHeader', file, cancellation);
}

/**
 * Loads a GGUF file, or its shards in order. The name of a first shard is enough to find the others.
 * A model that is not supported, or will not fit, is refused before its weights are downloaded.
 */
export function loadLanguageModel(
  source: Source | readonly Source[],
  options: LanguageModelOptions = {},
): Promise<LanguageModel> {
  const { contextLength, cacheDtype, onProgress, signal, worker } = options;
  return withSignal(signal, async (cancellation) => {
    validate(options);
    const sources = (isArray(source) ? source : [source]) as readonly Source[];
    const shards = [new Shard(sources[0], options)];
    const link = await openChannel(LanguageSession, { contextLength, cacheDtype }, worker);
    try {
      const count = await readHeader(link, 0, shards[0], cancellation);
      const otherOptions = sources.length > 1 ? options : confined(options, shards[0].origin);
      for (const other of await otherShards(sources, count)) {
        const shard = new Shard(other, otherOptions);
        await readHeader(link, shards.push(shard) - 1, shard, cancellation);
        await shard.pause();
      }
      const total = await link.call('plan', undefined, cancellation);
      const report = (): void => {
        const loaded = shards.reduce((sum, { position }) => sum + position, 0);
        onProgress?.({ loaded: Math.min(loaded, total), total });
      };
      report();
      for (const [file, shard] of shards.entries()) {
        for (let bytes; (bytes = await shard.read(PROGRESS_BYTES));) {
          await link.push({ file, bytes }, cancellation);
          report();
        }
      }
      const info = await link.call('finish', undefined, cancellation);
      cancellation.throwIfCancelled();
      return new LanguageModel(link, info);
    } catch (error) {
      link.dispose();
      await Promise.allSettled(shards.map((shard) => shard.close()));
      throw error;
    }
  });
}
