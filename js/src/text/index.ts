/**
 * GGUF language models, and translation.
 * @module fourlane/text
 */

/// <reference lib="esnext.disposable" preserve="true" />

export { loadTranslator } from './translator.js';
export type {
  NBestOptions,
  TranslateOptions,
  Translator,
  TranslatorOptions,
} from './translator.js';
export type { Hypothesis, TranslatedSentence, TranslatorInfo } from './translator-session.js';
export type { GenerateOptions } from './generate-options.js';
export type {
  ChatOptions,
  LanguageModel,
  Message,
  TemplateOptions,
  TokenIds,
} from './language-model.js';
export type { LanguageModelInfo } from './language-session.js';
export { type LanguageModelOptions, loadLanguageModel } from './load-language-model.js';
export type { Alternative, GeneratedToken, StopReason } from './token.js';
export type { DetokenizeOptions, TokenizeOptions } from './tokenizer.js';
/** @internal For `fourlane inspect`. */
export { readMetadata } from './metadata.js';
