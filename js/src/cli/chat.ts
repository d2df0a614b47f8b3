import { createInterface } from 'node:readline';

import type { ChatOptions, LanguageModel, Message } from 'fourlane/text';

import { type Arguments, type Command, UsageError } from './command.js';
import { CONTEXT_OPTION, loadGguf, MODEL_OPTIONS } from './loading.js';
import { jsonOf, print, warn, write } from './terminal.js';
import { INPUT_OPTION, linesOf } from './text-input.js';

/** Earlier turns are forgotten until this share of the context is free for the reply. */
const REPLY_SHARE = 0.25;

class Conversation {
  private readonly opening: Message[];
  private turns: Message[] = [];

  constructor(
    private readonly model: LanguageModel,
    private readonly args: Arguments,
    private readonly settings: ChatOptions,
  ) {
    const system = args.text('system');
    this.opening = system === undefined ? [] : [{ role: 'system', content: system }];
  }

  reset(): void {
    this.turns = [];
  }

  /** Prints the reply as it comes. If this fails or is stopped, the conversation is as it was. */
  async say(content: string, signal?: AbortSignal): Promise<void> {
    const turns = await this.fitted([...this.turns, { role: 'user', content }]);
    const isJson = this.args.has('json');
    let [text, tokens] = ['', 0];
    for await (const token of this.model.chat([...this.opening, ...turns], {
      ...this.settings,
      signal,
    })) {
      text += token.text;
      tokens++;
      if (!isJson) write(token.text);
      const { stopReason, promptTokens } = token;
      if (stopReason === undefined) continue;
      print(isJson ? jsonOf({ text, stopReason, promptTokens, tokens }) : '');
      if (stopReason === 'context') warn('the reply was cut off by the context; see --context');
    }
    if (turns.length <= this.turns.length) warn('the earliest messages no longer fit the context');
    this.turns = [...turns, { role: 'assistant', content: text }];
  }

  private async fitted(turns: Message[]): Promise<Message[]> {
    const { length } = await this.model.tokenizeChat([...this.opening, ...turns]);
    const fits = length <= (1 - REPLY_SHARE) * this.model.info.contextLength;
    return fits || turns.length === 1 ? turns : this.fitted(turns.slice(2));
  }
}

async function converse(conversation: Conversation): Promise<void> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  let reply: AbortController | undefined;
  const state = { isOpen: true };
  terminal.on('close', () => (state.isOpen = false));
  terminal.on('SIGINT', () => {
    if (reply !== undefined) reply.abort(new Error('stopped'));
    else process.kill(process.pid, 'SIGINT');
  });
  process.stderr.write(
    'Ctrl-C stops a reply, /reset forgets the conversation, and Ctrl-D ends it.\n',
  );
  terminal.prompt();
  for await (const line of terminal) {
    if (line.trim() === '/reset') {
      conversation.reset();
    } else if (line.trim() !== '') {
      reply = new AbortController();
      await conversation.say(line, reply.signal).catch((error: unknown) => {
        process.stderr.write('\n');
        warn((error as Error).message);
      });
      reply = undefined;
    }
    if (state.isOpen) terminal.prompt();
  }
  process.stderr.write('\n');
}

async function readMessage(args: Arguments): Promise<string> {
  const lines: string[] = [];
  for await (const line of linesOf(args)) lines.push(line);
  const message = lines.join('\n').trimEnd();
  if (message === '') throw new UsageError('the message is empty');
  return message;
}

export const chat: Command = {
  summary: 'Talk to a GGUF language model',
  operands: 'MODEL [MESSAGE...]',
  operandCount: [1, Infinity],
  details: `It answers the MESSAGE, --input or all of standard\ninput. On a terminal with none of these, it holds a conversation.`,
  options: {
    ...INPUT_OPTION,
    system: { value: 'TEXT', help: 'The system message' },
    'max-tokens': { value: 'N', help: 'The most tokens in a reply' },
    temperature: { value: 'X', help: '0 always takes the likeliest token (default: 0.7)' },
    'top-k': { value: 'N', help: 'Keep so many of the likeliest tokens' },
    'top-p': { value: 'X', help: 'Keep the fewest tokens whose probabilities add up to this' },
    'min-p': { value: 'X', help: 'Keep the tokens at least this share as likely as the likeliest' },
    'repetition-penalty': { value: 'X', help: 'Above 1, it makes recent tokens less likely' },
    seed: { value: 'N', help: 'Makes the replies repeat' },
    ...CONTEXT_OPTION,
    ...MODEL_OPTIONS,
  },

  async run(args) {
    const settings = {
      maxTokens: args.whole('max-tokens'),
      temperature: args.number('temperature'),
      topK: args.whole('top-k', 0),
      topP: args.number('top-p'),
      minP: args.number('min-p'),
      repetitionPenalty: args.number('repetition-penalty'),
      seed: args.whole('seed', 0),
    };
    const isLive = process.stdin.isTTY && args.operands.length === 1 && !args.has('input');
    const message = isLive ? undefined : await readMessage(args);
    const conversation = new Conversation(await loadGguf(args), args, settings);
    await (message === undefined ? converse(conversation) : conversation.say(message));
  },
};
