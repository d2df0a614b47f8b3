import type { Cancellation } from '../model/cancellation.js';
import type { Chunk, Hosted } from '../model/channel.js';
import type { ExternalFile } from '../model/session.js';
import type { Engine } from '../runtime/engine.js';
import { Handle, inSlices, invalid, LocalSession, Turns } from '../shared/engine-side.js';
import { type Piece, piecesOf } from './sentences.js';
import type { TranslatorFiles } from './translator-files.js';
import {
  type ModelSettings,
  positionsOf,
  readSettings,
  type SearchOptions,
  searchRequest,
} from './translator-settings.js';
import { TranslatorTokenizer } from './translator-tokenizer.js';

/** What a translation model says of itself. */
export interface TranslatorInfo {
  /** The `model_type` of config.json, such as `marian` or `t5`. */
  architecture: string;
  /** The default number of beams. */
  beams: number;
  /** The values of the `prefix` option that the model names. */
  prefixes: string[];
}

/** One translation of a sentence. */
export interface Hypothesis {
  text: string;
  /** The log-probability, divided by the length to the power `lengthPenalty`. Absent with one beam. */
  score?: number;
  /** It stops at `maxTokens`, not at its own end. */
  truncated: boolean;
}

/** A sentence, with its alternative translations. */
export interface TranslatedSentence extends Piece {
  /** The best first. */
  translations: Hypothesis[];
}

export interface TranslatorSessionOptions {
  texts: TranslatorFiles['texts'];
  /** One per graph. */
  fileSizes: (number | undefined)[];
  shortlist: string | number[];
}

interface EngineHypothesis {
  tokens: number[];
  scoreBits: number;
  isCut: number;
}

/** The encoder and at most two decoders. */
const MAX_GRAPHS = 3;

/** Numbers the files of all the graphs for a `Chunk`. A graph's own file is -1. */
export function chunkFile(graph: number, file: number): number {
  return (file + 1) * MAX_GRAPHS + graph;
}

/** A translator in this thread's engine. */
export class TranslatorSession implements Hosted {
  private readonly settings: ModelSettings;
  private readonly tokenizer: TranslatorTokenizer;
  private readonly shortlist: number[];
  private readonly handle: Handle;
  /** Until they are loaded, and the translator takes them over. */
  private readonly graphs: LocalSession[] = [];
  private readonly turns = new Turns();

  constructor(
    private readonly host: Engine,
    { texts, fileSizes, shortlist }: TranslatorSessionOptions,
  ) {
    this.settings = readSettings(texts.config, texts.generationConfig);
    this.tokenizer = new TranslatorTokenizer(texts.tokenizer);
    this.shortlist = typeof shortlist === 'string' ? this.tokensIn(shortlist) : shortlist;
    this.handle = new Handle(host, host.native.createTranslator(), (translator) => {
      host.native.destroyTranslator(translator);
    });
    try {
      for (const [index, fileSize] of fileSizes.entries()) {
        const graph = new LocalSession(host, { fileSize, outputs: [], sizes: {} });
        this.graphs.push(graph);
        const isLast = index === fileSizes.length - 1;
        if (index > 0)
          host.check(host.native.adaptDecoder(this.handle.live(), graph.handle.live(), isLast));
      }
    } catch (error) {
      this.dispose();
      throw error;
    }
  }

  push({ file, bytes }: Chunk, cancellation: Cancellation): Promise<void> {
    return this.graphs[file % MAX_GRAPHS].push(
      Math.floor(file / MAX_GRAPHS) - 1,
      bytes,
      cancellation,
    );
  }

  externalFiles(graph: number): Promise<ExternalFile[]> {
    return this.graphs[graph].externalFiles();
  }

  async finishGraph(graph: number, cancellation: Cancellation): Promise<void> {
    await this.graphs[graph].finish(cancellation);
  }

  finish(): TranslatorInfo {
    const { host, settings } = this;
    const [encoder, first, later = first] = this.graphs.map(({ handle }) => handle.live());
    const shortlist = host.text(JSON.stringify(this.shortlist));
    host.check(host.native.finishTranslator(this.handle.live(), encoder, first, later, shortlist));
    for (const graph of this.graphs) graph.dispose();
    const taskPrefixes = Object.entries(settings.task_specific_params ?? {}).flatMap(
      ([task, { prefix }]) => (task.startsWith('translation') && prefix ? [prefix] : []),
    );
    return {
      architecture: settings.model_type ?? '',
      beams: settings.num_beams ?? 1,
      prefixes: [...taskPrefixes, ...this.tokenizer.languageCodes],
    };
  }

  translate(
    { text, ...options }: SearchOptions & { text: string },
    cancellation: Cancellation,
  ): Promise<TranslatedSentence[]> {
    return this.turns.take(async () => {
      const { pieces, sources } = await this.split(text, options.prefix, cancellation);
      const results = await this.search(sources, options, cancellation);
      const hasScores = (options.beams ?? this.settings.num_beams ?? 1) > 1;
      const describe = ({ tokens, scoreBits, isCut }: EngineHypothesis): Hypothesis => ({
        text: this.tokenizer.decode(tokens),
        ...(hasScores && { score: new Float32Array(Int32Array.of(scoreBits).buffer)[0] }),
        truncated: isCut === 1,
      });
      return pieces.map((piece, i) => ({ ...piece, translations: results[i].map(describe) }));
    });
  }

  dispose(): void {
    for (const graph of this.graphs) graph.dispose();
    this.handle.dispose();
  }

  private tokensIn(sample: string): number[] {
    const words = [...new Set(sample.split(/\s+/))];
    return [...new Set(words.flatMap((word) => this.tokenizer.encode('', word)))];
  }

  private async split(
    text: string,
    given: string | undefined,
    cancellation: Cancellation,
  ): Promise<{ pieces: Piece[]; sources: number[][] }> {
    const prefix = given ?? this.settings.prefix ?? '';
    // Half, since a translation may need twice the tokens.
    const limit = positionsOf(this.settings) / 2;
    if (this.tokenizer.encode(prefix, '').length > limit / 2)
      throw invalid('translate', 'the prefix leaves too little room for the text');
    const encoded = new Map<string, number[]>();
    const encode = (source: string): number[] => {
      const tokens = encoded.get(source) ?? this.tokenizer.encode(prefix, source);
      encoded.set(source, tokens);
      return tokens;
    };
    // No token is this long, and the tokenizer overflows the stack on a huge word.
    const fits = (source: string): boolean =>
      source.length <= 32 * limit && encode(source).length <= limit;
    const pieces: Piece[] = [];
    const remaining = piecesOf(text, fits);
    await inSlices(cancellation, () => {
      const next = remaining.next();
      if (!next.done) pieces.push(next.value);
      return next.done === true;
    });
    return { pieces, sources: pieces.map(({ source }) => encode(source)) };
  }

  private async search(
    sources: number[][],
    options: SearchOptions,
    cancellation: Cancellation,
  ): Promise<EngineHypothesis[][]> {
    const { host } = this;
    const [request, ...penalties] = searchRequest(this.settings, options, sources);
    const work = new Handle(
      host,
      host.native.startTranslation(this.handle.live(), host.text(request), ...penalties),
      (job) => {
        host.native.destroyTranslation(job);
      },
    );
    try {
      await inSlices(cancellation, (time) => {
        this.handle.live();
        return host.check(host.native.stepTranslation(work.live(), time)) === 1;
      });
      return host.takeJson(host.native.describeTranslation(work.live())) as EngineHypothesis[][];
    } finally {
      work.dispose();
    }
  }
}
