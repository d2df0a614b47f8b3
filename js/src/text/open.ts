import type { Channel, Hosted, HostedClass } from '../model/channel.js';
import { openLocalChannel, openWorkerChannel, platform } from '../shared/caller-side.js';
import * as hosted from './hosted.js';

let locateHosted: () => string;

/** Says where the worker finds its copy of hosted.ts, which only the entry point can know. */
export function setHostedLocation(locate: () => string): void {
  locateHosted = locate;
}

/** Makes one of the classes of hosted.ts, on this thread or in the shared worker. */
export async function openChannel<T extends Hosted, Options>(
  Kind: HostedClass<T, Options>,
  options: Options,
  worker = platform().isPageThread(),
): Promise<Channel<T>> {
  if (!worker) return openLocalChannel(Kind, options);
  // A minifier changes the class's own name.
  const [[name]] = Object.entries<unknown>(hosted).filter(([, value]) => value === Kind);
  return openWorkerChannel({ location: locateHosted(), name }, options);
}
