// Files that a model leads to, rather than the user: its external data, and its other shards.

import { loadFailure } from '../errors.js';
import { findFile, locationOf } from '../net/location.js';
import { platform } from '../platform/platform.js';
import type { OpenOptions, Source, SourceOptions } from './source.js';

/**
 * Names a file in a model's folder, which it may not leave through a link either. Undefined unless
 * the model has an address with a folder. `what` describes the file in an error.
 */
export async function findBeside(
  model: Source,
  name: string,
  what: string,
): Promise<string | undefined> {
  const address = locationOf(model);
  if (address === undefined) return undefined;
  try {
    return (await platform().findFileBeside(address, name)) ?? findFile(address, 'beside', name);
  } catch (cause) {
    throw loadFailure(`${what} "${name}"`, cause);
  }
}

/** The options for opening such a file. `origin` is where the model itself was redirected to. */
export function confined(options: SourceOptions, origin: string | undefined): OpenOptions {
  return { ...options, origins: origin === undefined ? [] : [origin] };
}
