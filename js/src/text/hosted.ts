// The classes that run beside the engine. The worker loads them as a file of their own.

export { TranslatorSession } from './translator-session.js';
export { LanguageSession } from './language-session.js';
