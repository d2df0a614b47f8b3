// The options that every command with a model has, and loading under them.

import * as fl from 'fourlane';
import { type LanguageModel, type LanguageModelOptions, loadLanguageModel } from 'fourlane/text';

import { type Arguments, type Option, UsageError } from './command.js';
import { withProgress } from './terminal.js';

export const MODEL_OPTIONS: Record<string, Option> = {
  threads: { value: 'N', help: 'How many threads to use (default: the cores, up to 8)' },
  revision: { value: 'NAME', help: 'The branch, tag or commit of an hf: name' },
  'no-cache': { help: 'Neither read nor keep downloads' },
};

export const SIZE_OPTION: Record<string, Option> = {
  size: { value: 'NAME=N', help: 'Fix a size that the inputs leave open; may be repeated' },
};

export const CONTEXT_OPTION: Record<string, Option> = {
  context: { value: 'N', help: "A language model's context (default: its own, up to 4096)" },
};

export function sourceOptions(args: Arguments): fl.SourceOptions {
  return { revision: args.text('revision'), cache: args.has('no-cache') ? false : undefined };
}

/** Starts the engine, and gives the first operand to `loader`. */
export async function load<T>(
  args: Arguments,
  loader: (
    source: string,
    options: fl.SourceOptions & Pick<fl.LoadOptions, 'onProgress'>,
  ) => Promise<T>,
): Promise<T> {
  await fl.init({ threads: args.whole('threads') });
  return withProgress((onProgress) =>
    loader(args.operands[0], { ...sourceOptions(args), onProgress }),
  );
}

export function loadOnnx(
  args: Arguments,
  extra: fl.LoadOptions = {},
): Promise<fl.Model<fl.ModelValue>> {
  const sizes = args.all('size').map((text): [string, number] => {
    const match = /^(.+)=(\d+)$/.exec(text);
    if (match === null) throw new UsageError(`--size must be like batch=1, not "${text}"`);
    return [match[1], Number(match[2])];
  });
  return load(args, (source, options) =>
    fl.loadModel<fl.ModelValue>(source, { ...options, ...extra, sizes: Object.fromEntries(sizes) }),
  );
}

export function loadGguf(
  args: Arguments,
  extra: LanguageModelOptions = {},
): Promise<LanguageModel> {
  const contextLength = args.whole('context');
  return load(args, (source, options) =>
    loadLanguageModel(source, { ...options, contextLength, ...extra }),
  );
}

export function isOnDisk(source: string): boolean {
  return fl.internals.platform().isFile?.(source) === true;
}

/** By its name, or else by its first bytes: some tools keep models under their hashes. */
export async function isGguf(args: Arguments): Promise<boolean> {
  const [source] = args.operands;
  const extension = /\.(gguf|onnx)$/i.exec(fl.internals.fileNameOf(source) ?? '')?.[1];
  if (extension !== undefined) return extension.toLowerCase() === 'gguf';
  let head = '';
  for await (const chunk of (await fl.internals.openSource(source, sourceOptions(args))).chunks) {
    head += String.fromCharCode(...chunk.subarray(0, 4));
    if (head.length >= 4) break;
  }
  return head.startsWith('GGUF');
}
