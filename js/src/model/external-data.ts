// Finds the files that hold a model's external tensors.

import { FourlaneError, loadFailure } from '../errors.js';
import { findFile, locationOf } from '../io/location.js';
import type { Source } from '../io/source.js';
import { platform } from '../platform/platform.js';

/** Sources by the locations that the model's file gives. */
export type ExternalData = Readonly<Record<string, Source>>;

/** Undefined unless the model has an address with a folder. */
async function findBeside(model: Source, location: string): Promise<Source | undefined> {
  const address = locationOf(model);
  if (address === undefined) return undefined;
  // The model chose this name, so on a disk it may not leave the folder through a link either.
  return platform().findFileBeside(address, location) ?? findFile(address, 'beside', location);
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
