// Opens the files that hold a model's external tensors.

import { FourlaneError } from '../errors.js';
import { confined, findBeside } from '../io/beside.js';
import { openSource, type Source, type SourceOptions } from '../io/source.js';
import type { ByteStream } from '../platform/platform.js';

/** Sources by the locations that the model's file gives. */
export type ExternalData = Readonly<Record<string, Source>>;

export async function openExternalFile(
  model: { source: Source; origin: string | undefined },
  location: string,
  options: SourceOptions & { externalData?: ExternalData },
): Promise<ByteStream> {
  const given = Object.entries(options.externalData ?? {});
  const match = given.find(([name]) => name.replace(/^(\.\/)+/, '') === location);
  if (match !== undefined) return openSource(match[1], options);
  const beside = await findBeside(model.source, location, 'the external data');
  if (beside !== undefined) return openSource(beside, confined(options, model.origin));
  throw new FourlaneError(
    'load_failed',
    `the model has external data in "${location}": give it in the externalData option, or load the model by its path or URL`,
  );
}
