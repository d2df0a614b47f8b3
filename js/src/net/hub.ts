// `hf:owner/repo@revision/path`: files on the Hugging Face Hub.

import { invalid } from '../errors.js';
import { platform } from '../platform/platform.js';

export interface HubOptions {
  /** The branch, tag or commit of an `hf:` name that gives none. The default is `main`. */
  revision?: string;
  /** An access token, which is sent to the hub and nowhere else. In Node the default is `HF_TOKEN`. */
  token?: string;
  /** The hub's address. The default is https://huggingface.co, or in Node `HF_ENDPOINT`. */
  hub?: string;
}

export interface HubFile {
  /** The name in full, with its revision unless that is `main`. */
  name: string;
  address: string;
  token: string | undefined;
  /** A commit's files never change. */
  isFixed: boolean;
}

const PUBLIC_HUB = 'https://huggingface.co';
const NAME = /^hf:(?:\/\/)?(\w[\w.-]*\/\w[\w.-]*)(?:@([^/]+))?\/(.+)$/;

export function isHubName(location: string): boolean {
  return location.startsWith('hf:');
}

function setting(name: string): string | undefined {
  return platform().environment?.(name) || undefined;
}

function addressOfHub(options: HubOptions): string {
  return (options.hub || setting('HF_ENDPOINT') || PUBLIC_HUB).replace(/\/+$/, '');
}

export function isOnHub(url: string, options: HubOptions): boolean {
  return [PUBLIC_HUB, addressOfHub(options)].some((hub) => url.startsWith(`${hub}/`));
}

export function findOnHub(location: string, options: HubOptions): HubFile {
  for (const key of ['revision', 'token', 'hub'] as const) {
    if (!['string', 'undefined'].includes(typeof options[key]))
      throw invalid('hub', `${key} must be a string`);
  }
  const match = NAME.exec(location);
  if (match === null)
    throw invalid('hub', `expected a name like hf:owner/repository/path, not ${location}`);
  const [, repository, named, path] = match;
  // A name writes the slashes of a revision such as refs/pr/1 as %2F.
  const revision = named ? named.replace(/%2F/gi, '/') : options.revision || 'main';
  const segments = [revision, ...path.split('/')];
  if (segments.some((segment) => /^\.{0,2}$/.test(segment)))
    throw invalid('hub', `${location} does not name a file in ${repository}`);
  const escaped = segments.map(encodeURIComponent);

  // The environment's token belongs to the environment's hub.
  const token = (options.token ?? (options.hub ? undefined : setting('HF_TOKEN')))?.trim();
  // `fetch` would quote such a token in its error.
  if (token && /[^!-~]/.test(token))
    throw invalid('hub', 'the token has spaces or unusual characters');
  return {
    name: `hf:${repository}${revision === 'main' ? '' : `@${escaped[0]}`}/${path}`,
    address: `${addressOfHub(options)}/${repository}/resolve/${escaped.join('/')}`,
    token: token || undefined,
    isFixed: /^[\da-f]{40}$/.test(revision),
  };
}
