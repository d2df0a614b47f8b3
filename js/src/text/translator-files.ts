// Finds a translation model's files in its folder.

import type { Source, SourceOptions } from '../io/source.js';
import type { ByteStream } from '../platform/platform.js';
import {
  classOf,
  findFile,
  FourlaneError,
  invalid,
  messageOf,
  openSource,
} from '../shared/caller-side.js';

export interface OpenFile extends ByteStream {
  source: string;
}

export interface TranslatorFiles {
  /** The texts of config.json, generation_config.json and tokenizer.json. */
  texts: { config: string; generationConfig: string; tokenizer: string };
  /** The encoder, and then a merged decoder, or the decoders of the first token and of the rest. */
  graphs: OpenFile[];
}

/** How a single-page site answers for a file that it does not have. */
class WebPageError extends FourlaneError {}

/** Some servers answer 403 for a file that they do not have. */
function isMissing(error: unknown): boolean {
  const { cause } = Object(error) as { cause?: { status?: number; code?: string } };
  return (
    error instanceof WebPageError ||
    cause?.status === 403 ||
    cause?.status === 404 ||
    cause?.code === 'ENOENT'
  );
}

async function textOf({ chunks }: ByteStream): Promise<string> {
  // This also drops a byte order mark.
  const decoder = new TextDecoder();
  let text = '';
  for await (const chunk of chunks) text += decoder.decode(chunk, { stream: true });
  return text;
}

/** Opens the files. Aborting the signal closes those that are never read. */
export async function openTranslatorFiles(
  folder: Source,
  quantized: boolean,
  options: SourceOptions,
): Promise<TranslatorFiles> {
  const open = async (name: string): Promise<OpenFile> => {
    const source = findFile(folder, 'within', name);
    if (source === undefined) {
      throw invalid(
        'loadTranslator',
        `expected the path, URL or hf: name of a folder, not ${classOf(folder)}`,
      );
    }
    const stream = await openSource(source, options);
    if (!stream.isWebPage) return { source, ...stream };
    await textOf(stream);
    throw new WebPageError('load_failed', `the server sent an HTML page in place of ${name}`);
  };
  const graphName = (stem: string): string => `${stem}${quantized ? '_quantized' : ''}.onnx`;

  // Offline, a file that was never there fails like any other, and the next may be in the cache.
  const openEither = async (stems: [string, string]): Promise<[OpenFile, string]> => {
    const errors: unknown[] = [];
    for (const stem of stems) {
      try {
        return [await open(graphName(stem)), stem];
      } catch (error) {
        errors.push(error);
      }
    }
    if (!errors.every(isMissing)) throw errors.find((error) => !isMissing(error));
    throw new FourlaneError(
      'load_failed',
      `the folder has neither ${stems.map(graphName).join(' nor ')}: ${messageOf(errors[0])}`,
    );
  };

  const unreached: unknown[] = [];
  const config = await textOf(await open('config.json'));
  const [generationConfig, tokenizer] = await Promise.all([
    open('generation_config.json').then(textOf, (error: unknown) => {
      if (!isMissing(error)) unreached.push(error);
      return '{}';
    }),
    open('tokenizer.json').then(textOf),
  ]);
  const [encoder, encoderStem] = await openEither(['onnx/encoder_model', 'encoder_model']);
  const stem = (name: string): string => encoderStem.replace('encoder_model', name);
  const [decoder, decoderStem] = await openEither([
    stem('decoder_model_merged'),
    stem('decoder_with_past_model'),
  ]);
  const first = decoderStem.endsWith('merged')
    ? []
    : [await open(graphName(stem('decoder_model')))];
  const graphs = [encoder, ...first, decoder];
  // The load that cached the graphs would have cached a generation config too, had there been one.
  if (unreached.length > 0 && !graphs.every(({ isCached }) => isCached)) throw unreached[0];
  return { texts: { config, generationConfig, tokenizer }, graphs };
}
