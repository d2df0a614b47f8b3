import { Template } from '@huggingface/jinja';

import { FourlaneError, invalid, messageOf } from '../shared/engine-side.js';
import type { Tokenizer } from './tokenizer.js';
import { unescapeTokens } from './whole-tokens.js';

export interface Conversation {
  /** The template's variables, `messages` among them, as JSON. */
  variables: string;
  /** Takes the place of the file's. */
  template: string | undefined;
}

/** Turns conversations into prompts. Only the template's own text can become a control token. */
export class ChatTemplate {
  private last: { source: string; template: Template } | undefined;

  constructor(
    private readonly tokenizer: Tokenizer,
    private readonly ownSource: string | undefined,
  ) {}

  encode({ variables, template = this.ownSource }: Conversation): number[] {
    if (template === undefined) {
      throw new FourlaneError(
        'unsupported',
        'chat: the file has no chat template; use generate, or give the template option',
      );
    }
    const { tokenizer } = this;
    const text = this.render(template, {
      bos_token: tokenizer.nameOf(tokenizer.bos),
      eos_token: tokenizer.nameOf(tokenizer.eos),
      add_generation_prompt: true,
      ...(this.escape(JSON.parse(variables)) as object),
    });
    return tokenizer.encodePrompt(
      tokenizer.controls
        .split(text)
        .map((part) => (typeof part === 'string' ? unescapeTokens(part) : part)),
    );
  }

  private escape(value: unknown): unknown {
    if (typeof value === 'string') return this.tokenizer.controls.escape(value);
    if (typeof value !== 'object' || value === null) return value;
    if (Array.isArray(value)) return value.map((item) => this.escape(item));
    return Object.fromEntries(this.escape(Object.entries(value)) as [string, unknown][]);
  }

  private render(source: string, variables: Record<string, unknown>): string {
    try {
      if (this.last?.source !== source) this.last = { source, template: new Template(source) };
      return this.last.template.render(variables);
    } catch (cause) {
      throw invalid('chat', `the template failed: ${messageOf(cause)}`);
    }
  }
}
