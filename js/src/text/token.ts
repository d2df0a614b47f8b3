/**
 * Why a generation ended: the model ended its text, a stop string appeared, `maxTokens` was reached,
 * or the context is full.
 */
export type StopReason = 'eos' | 'stop' | 'length' | 'context';

/** One of the likeliest tokens at a step. */
export interface Alternative {
  id: number;
  /** The token alone, so a part of a character shows as U+FFFD. */
  text: string;
  logProbability: number;
}

/** One step of a generation. */
export interface GeneratedToken {
  id: number;
  /** The whole characters that this token completes, if any. It may include text that was held back. */
  text: string;
  /** Of the logits after `editLogits`, and before the penalty, temperature and filters. */
  logProbability?: number;
  /** The likeliest tokens at this place, in falling order. */
  alternatives?: Alternative[];
  /** This and the following are on the last token only. */
  stopReason?: StopReason;
  promptTokens?: number;
  /** How many of the prompt's tokens the model still had from earlier calls. */
  cachedTokens?: number;
}
