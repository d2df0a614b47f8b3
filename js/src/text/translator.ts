import type { Progress } from '../io/progress.js';
import type { SourceOptions } from '../io/source.js';
import type { Cancellation } from '../model/cancellation.js';
import type { Channel } from '../model/channel.js';
import {
  allowUsing,
  classOf,
  invalid,
  Owner,
  pushModel,
  withSignal,
} from '../shared/caller-side.js';
import { openChannel } from './open.js';
import { replacePieces } from './sentences.js';
import { type OpenFile, openTranslatorFiles } from './translator-files.js';
import {
  chunkFile,
  type TranslatedSentence,
  type TranslatorInfo,
  TranslatorSession,
} from './translator-session.js';
import { checkOptions, type SearchOptions } from './translator-settings.js';
import { LANGUAGE_CODE } from './translator-tokenizer.js';

/** Options of `loadTranslator`. */
export interface TranslatorOptions extends SourceOptions {
  /** Takes the 8-bit files, whose names end in `_quantized.onnx`. The default is false. */
  quantized?: boolean;
  /** Counts the bytes of all the ONNX files together. */
  onProgress?: (progress: Progress) => void;
  /** Whether the model runs in a worker. The default is true on a page's main thread, and otherwise false. */
  worker?: boolean;
  /**
   * The tokens that translations may use, besides those of the text itself: their ids, or a long
   * sample of the target language. The fewer they are, the less work each token takes.
   */
  shortlist?: string | Iterable<number>;
}

/** Options of a translator's `translate`. */
export interface TranslateOptions extends SearchOptions {
  /** Stops the work. The call rejects with the signal's reason. */
  signal?: AbortSignal;
}

/** Options of a translator's `nBest`. */
export interface NBestOptions extends TranslateOptions {
  /** The most translations of each sentence. The default is one per beam. */
  count?: number;
}

/** The beams of `nBest` for a model that is greedy by default. */
const USUAL_BEAMS = 4;

export interface Translator extends Disposable {}

/** A loaded translation model. Calls take turns. */
export class Translator {
  private readonly owner: Owner<Channel<TranslatorSession>>;

  /** @internal */
  constructor(
    channel: Channel<TranslatorSession>,
    readonly info: Readonly<TranslatorInfo>,
  ) {
    this.owner = new Owner('translator', channel, channel.dispose.bind(channel));
  }

  /** Translates each sentence, and keeps the white space between them. */
  async translate(text: string, options: TranslateOptions = {}): Promise<string> {
    const sentences = await this.search('translate', text, options);
    const best = sentences.map((sentence) => ({
      ...sentence,
      text: sentence.translations[0].text,
    }));
    return replacePieces(text, best).replace(LANGUAGE_CODE, '');
  }

  /** The best few translations of each sentence, with their scores. */
  async nBest(text: string, options: NBestOptions = {}): Promise<TranslatedSentence[]> {
    checkOptions('nBest', options);
    const usual = this.info.beams > 1 ? this.info.beams : USUAL_BEAMS;
    const { count, beams = Math.max(count ?? 1, usual) } = options;
    const sentences = await this.search('nBest', text, { ...options, beams });
    return sentences.map((each) => ({ ...each, translations: each.translations.slice(0, count) }));
  }

  /** Frees the model, and stops the calls that are running. */
  dispose(): void {
    this.owner.dispose();
  }

  private search(
    user: string,
    text: string,
    options: TranslateOptions,
  ): Promise<TranslatedSentence[]> {
    if (typeof text !== 'string') throw invalid(user, `expected a string, not ${classOf(text)}`);
    checkOptions(user, options);
    // OPUS-MT's own examples begin the text with the language code.
    const [head = '', code] = LANGUAGE_CODE.exec(text) ?? [];
    const { beams, lengthPenalty, maxTokens, prefix = code, signal } = options;
    const rest = ' '.repeat(head.length) + text.slice(head.length);
    return this.owner.call(user, signal, (channel, cancellation) =>
      channel.call(
        'translate',
        { text: rest, beams, lengthPenalty, maxTokens, prefix },
        cancellation,
      ),
    );
  }
}

allowUsing(Translator.prototype);

function readShortlist(shortlist: TranslatorOptions['shortlist']): string | number[] {
  if (shortlist === undefined) return [];
  if (typeof shortlist === 'string' && shortlist.trim() !== '') return shortlist;
  const ids = Array.from(Object(shortlist) as Iterable<number>);
  if (ids.length > 0 && ids.every((id) => Number.isSafeInteger(id) && id >= 0)) return ids;
  throw invalid('loadTranslator', 'shortlist must be some text, or some token ids');
}

/** Downloads the graphs side by side. */
async function loadGraphs(
  channel: Channel<TranslatorSession>,
  graphs: OpenFile[],
  options: TranslatorOptions,
  cancellation: Cancellation,
): Promise<void> {
  const parts: Progress[] = graphs.map(({ size, expectedSize = size }) => ({
    loaded: 0,
    total: expectedSize,
  }));
  const load = async (file: OpenFile, graph: number): Promise<void> => {
    const onProgress = (progress: Progress): void => {
      parts[graph] = progress;
      const sum = (key: keyof Progress): number =>
        parts.reduce((bytes, part) => bytes + (part[key] ?? NaN), 0);
      options.onProgress?.({ loaded: sum('loaded'), total: sum('total') || undefined });
    };
    const session = {
      push: (index: number, bytes: Uint8Array) =>
        channel.push({ file: chunkFile(graph, index), bytes }, cancellation),
      externalFiles: () => channel.call('externalFiles', graph, cancellation),
    };
    await pushModel(session, file, { ...options, onProgress }, cancellation);
    await channel.call('finishGraph', graph, cancellation);
  };
  await Promise.all(graphs.map(load));
}

/**
 * Loads an ONNX encoder-decoder model, such as OPUS-MT or T5, from a folder as Optimum exports it
 * or as it is published for Transformers.js. `folder` is a URL, an `hf:` name, or a path in Node.
 */
export async function loadTranslator(
  folder: string | URL,
  options: TranslatorOptions = {},
): Promise<Translator> {
  const { quantized = false, signal, worker } = options;
  const shortlist = readShortlist(options.shortlist);
  if (typeof quantized !== 'boolean')
    throw invalid('loadTranslator', 'quantized must be true or false');
  // When one file fails, the others stop.
  const downloads = new AbortController();
  const settings = { ...options, signal: downloads.signal };
  try {
    return await withSignal(signal, async (cancellation) => {
      const { texts, graphs } = await openTranslatorFiles(folder, quantized, settings);
      const fileSizes = graphs.map(({ size }) => size);
      const channel = await openChannel(TranslatorSession, { texts, fileSizes, shortlist }, worker);
      try {
        await loadGraphs(channel, graphs, settings, cancellation);
        const info = await channel.call('finish', undefined, cancellation);
        cancellation.throwIfCancelled();
        return new Translator(channel, info);
      } catch (error) {
        channel.dispose();
        throw error;
      }
    });
  } catch (error) {
    downloads.abort();
    throw error;
  }
}
