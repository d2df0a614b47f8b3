// Finds the files that hold a model's external tensors.

import { classOf, FourlaneError, loadFailure } from '../errors.js';
import type { Source } from '../io/source.js';
import { platform } from '../platform/platform.js';

/** Sources by the locations that the model's file gives. */
export type ExternalData = Readonly<Record<string, Source>>;

/** Undefined unless the model has an address with a folder. */
async function findBeside(model: Source, location: string): Promise<Source | undefined> {
  if (!['String', 'URL'].includes(classOf(model))) return undefined;
  const address = (model as string | URL).toString();
  if (/^(data|blob):/i.test(address)) return undefined;
  // Escaping keeps a name from being read as a query, or as "..".
  const escaped = location.split('/').map(encodeURIComponent).join('/');
  return platform().findFileBeside(address, location) ?? new URL(escaped, new Request(address).url);
}

export async function findExternalFile(
  model: Source,
  location: string,
  given: ExternalData,
): Promise<Source> {
  const match = Object.entries(given).find(([name]) => name.replace(/^(\.\/)+/, '') === location);
  if (match !== undefined) return match[1];
  const beside = await findBeside(model, location).catch((cause: unknown) => {
    throw loadFailure(`the external data "${location}"`, cause);
  });
  if (beside !== undefined) return beside;
  throw new FourlaneError(
    'load_failed',
    `the model has external data in "${location}": give it in the externalData option, or load the model by its path or URL`,
  );
}
