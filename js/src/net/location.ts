// Paths, URLs and `hf:` names.

import { FourlaneError } from '../errors.js';
import type { Source } from '../io/source.js';
import { classOf } from '../kinds.js';
import { platform } from '../platform/platform.js';
import { isHubName } from './hub.js';

/** Undefined for bytes, a Blob or a Response. */
export function locationOf(source: Source): string | undefined {
  return ['String', 'URL'].includes(classOf(source))
    ? (source as string | URL).toString()
    : undefined;
}

/** Names a source in a message, without the credentials or tokens that a URL may carry. */
export function nameOf(source: Source): string {
  const kind = classOf(source);
  if (kind !== 'String' && kind !== 'URL' && kind !== 'Response') return `the ${kind}`;
  const location =
    kind === 'Response' ? (source as Response).url : (source as string | URL).toString();
  if (location.startsWith('data:')) return 'the data: URL';
  return location.replace(/\/\/[^/]*@/, '//').replace(/\?.*/, '') || 'the Response';
}

/** Paths and `hf:` names have no escapes and no query. */
function isLiteral(location: string): boolean {
  if (isHubName(location)) return true;
  return platform().isFile?.(location) === true && !location.startsWith('file:');
}

/** The folder, with its last slash, and the file's name. Undefined where there is no folder. */
function split(source: Source): { folder: string; file: string; isUrl: boolean } | undefined {
  const location = locationOf(source);
  if (location === undefined || /^(data|blob):/i.test(location)) return undefined;
  const isUrl = !isLiteral(location);
  const path = isUrl ? location.replace(/[?#].*/s, '') : location;
  // In "https://host", the host is not a file.
  if (isUrl && /^(\w+:)?\/\/[^/]+$/.test(path)) return { folder: `${path}/`, file: '', isUrl };
  const end = Math.max(path.lastIndexOf('/'), path.lastIndexOf('\\')) + 1;
  return { folder: path.slice(0, end), file: path.slice(end), isUrl };
}

/** The last part of a source's path, URL or `hf:` name, without escapes. */
export function fileNameOf(source: Source): string | undefined {
  const parts = split(source);
  return parts?.isUrl
    ? (new URLSearchParams(`name=${parts.file.replace(/[+&]/g, encodeURIComponent)}`).get('name') ??
        undefined)
    : parts?.file;
}

/**
 * Names a file `beside` a source that is a file, or `within` one that is a folder. A URL's query is
 * left behind. `name` is taken literally, and may not leave the folder. Undefined for a source that
 * has no folder, such as bytes.
 */
export function findFile(
  source: Source,
  relation: 'beside' | 'within',
  name: string,
): string | undefined {
  const parts = split(source);
  if (parts === undefined) return undefined;
  if (/^$|^\/|[\\:\0]|(^|\/)\.\.(\/|$)/.test(name))
    throw new FourlaneError('invalid_model', `"${name}" is not a file within the model's folder`);
  const { folder, file, isUrl } = parts;
  const base = relation === 'within' && file !== '' ? `${folder}${file}/` : folder;
  return base + (isUrl ? name.split('/').map(encodeURIComponent).join('/') : name);
}
