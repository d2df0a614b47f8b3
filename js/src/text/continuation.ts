import type { Decoder } from './decoder.js';
import type { Settings } from './generate-options.js';
import { StopStrings } from './stop-strings.js';
import type { GeneratedToken, StopReason } from './token.js';
import type { Tokenizer, TokenReader } from './tokenizer.js';

/** A prompt and what has been added to it: chooses each token, gives its text, and says when to stop. */
export class Continuation {
  private readonly promptTokens: number;
  private cachedTokens: number | undefined;
  private readonly read: TokenReader;
  private readonly stopStrings: StopStrings;

  constructor(
    private readonly decoder: Decoder,
    private readonly tokenizer: Tokenizer,
    private readonly sequence: number[],
    private readonly settings: Settings,
    startsText: boolean,
  ) {
    this.promptTokens = sequence.length;
    this.read = tokenizer.reader(startsText);
    this.stopStrings = new StopStrings(settings.stops);
  }

  /** Gives the decoder this sequence, at first and whenever it may have had another. */
  resume(): void {
    const cached = this.decoder.begin(this.sequence);
    this.cachedTokens ??= cached;
  }

  /** Chooses from the logits that the decoder has ready. */
  next(): GeneratedToken {
    const { decoder, sequence, promptTokens, cachedTokens } = this;
    const id = decoder.sample(this.settings, sequence.length - promptTokens);
    sequence.push(id);
    const limit = this.limitAfter(id);
    const isLast = limit !== undefined;
    const text = this.stopStrings.pass(this.read(id) + (isLast ? this.read() : ''), isLast);
    const token = { id, text, ...this.probabilitiesOf(id) };
    const stopReason = this.stopStrings.isFound ? 'stop' : limit;
    if (stopReason !== undefined) return { ...token, stopReason, promptTokens, cachedTokens };
    decoder.append(id);
    return token;
  }

  private limitAfter(id: number): StopReason | undefined {
    const { length } = this.sequence;
    if (!this.settings.ignoreEos && this.tokenizer.isEnding(id)) return 'eos';
    if (length - this.promptTokens === this.settings.maxTokens) return 'length';
    return length === this.decoder.sizes.contextLength ? 'context' : undefined;
  }

  private probabilitiesOf(id: number): Partial<GeneratedToken> | undefined {
    const { alternativeCount } = this.settings;
    if (alternativeCount === undefined) return undefined;
    const count = Math.min(alternativeCount, this.decoder.sizes.vocabularySize);
    const [{ logProbability }, ...likeliest] = this.decoder.logProbabilities(id, count);
    if (count === 0) return { logProbability };
    const read = this.tokenizer.reader(false, { controlTokens: true });
    const alternatives = likeliest.map((other) => ({ ...other, text: read(other.id) + read() }));
    return { logProbability, alternatives };
  }
}
