// Keeps a request within given origins.

import { discard } from '../platform/streams.js';

const REDIRECTS = [301, 302, 303, 307, 308];
/** As in `fetch` itself. */
const MAX_REDIRECTS = 20;

/** Like `fetch`, but follows redirects only to the origin of `url` and to `others`. */
export async function fetchWithin(
  url: string,
  others: readonly string[],
  init: RequestInit,
): Promise<Response> {
  const allowed = [new URL(url).origin, ...others];
  const requireAllowed = ({ origin }: URL): void => {
    if (!allowed.includes(origin))
      throw new Error(
        `it redirects to ${origin}, which is not the model's origin; to allow that, give its address yourself`,
      );
  };
  let next = new URL(url);
  for (let count = 0; count <= MAX_REDIRECTS; count++) {
    const response = await fetch(next.href, { ...init, redirect: 'manual' });
    // A browser does not say where a redirect leads, so there the answer is refused unread.
    if (response.type === 'opaqueredirect') {
      const followed = await fetch(next.href, init);
      try {
        requireAllowed(new URL(followed.url));
      } catch (error) {
        discard(followed);
        throw error;
      }
      return followed;
    }
    const location = REDIRECTS.includes(response.status) && response.headers.get('location');
    if (!location) return response;
    discard(response);
    next = new URL(location, next);
    requireAllowed(next);
  }
  throw new Error('it redirects too many times');
}
