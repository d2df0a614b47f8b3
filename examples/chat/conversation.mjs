// A chat's history, kept within the model's context. The command and the page share this file.

/** @import { LanguageModel, Message, StopReason } from 'fourlane/text' */

/** Small models ramble at higher temperatures. */
const SAMPLING = { temperature: 0.3, minP: 0.1, repetitionPenalty: 1.1 };

export class Conversation {
  /** @type {Message[]} */
  #history = [];

  /**
   * Streams the reply to a message, and gives a line about its speed. What was said before `signal`
   * aborted stays in the history.
   * @param {LanguageModel} llm
   * @param {string} content
   * @param {object} options
   * @param {(text: string) => void} options.onText
   * @param {(notice: string) => void} options.onNotice Is told when the context fills up.
   * @param {AbortSignal} options.signal
   */
  async reply(llm, content, { onText, onNotice, signal }) {
    const messages = await fit(llm, [...this.#history, { role: 'user', content }]);
    if (messages.length <= this.#history.length)
      onNotice('The context is nearly full, so the model forgot the oldest messages.');

    let reply = '';
    /** @type {number[]} When each token came. */
    const times = [];
    /** @type {StopReason | undefined} */
    let stopReason;
    try {
      for await (const token of llm.chat(messages, { ...SAMPLING, signal })) {
        times.push(performance.now());
        reply += token.text;
        stopReason = token.stopReason;
        onText(token.text);
      }
    } catch (error) {
      if (!signal.aborted) throw error;
    }
    if (reply !== '') this.#history = [...messages, { role: 'assistant', content: reply }];
    if (stopReason === 'context') onNotice('The reply was cut short: the context is full.');
    return `${stopReason === undefined ? 'Stopped. ' : ''}${describeSpeed(times)}`;
  }
}

/**
 * Leaves room for a reply by dropping the oldest turns. It drops many at once, since the model must
 * then read the rest again.
 * @param {LanguageModel} llm
 * @param {Message[]} messages
 */
async function fit(llm, messages) {
  const { contextLength } = llm.info;
  let { length } = await llm.tokenizeChat(messages);
  if (length <= 0.75 * contextLength) return messages;
  while (length > 0.5 * contextLength && messages.length > 1) {
    messages = messages.slice(2);
    ({ length } = await llm.tokenizeChat(messages));
  }
  if (length < contextLength) return messages;
  throw new Error(
    `That message is too long: it takes ${length} tokens, and the context holds ${contextLength}.`,
  );
}

/** @param {number[]} times The wait for the first token is the prompt's, and is not counted. */
function describeSpeed(times) {
  const seconds = (times[times.length - 1] - times[0]) / 1000;
  const rate = seconds > 0 ? `, at ${((times.length - 1) / seconds).toFixed(1)} tokens/s` : '';
  return `${times.length} ${times.length === 1 ? 'token' : 'tokens'}${rate}.`;
}
