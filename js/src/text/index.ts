export { loadTranslator } from './translator.js';
export type {
  NBestOptions,
  TranslateOptions,
  Translator,
  TranslatorOptions,
} from './translator.js';
export type { Hypothesis, TranslatedSentence, TranslatorInfo } from './translator-session.js';
