// What a C++ file's result depends on, for the caches of the build and the linter.

import { createHash } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

import { ROOT } from './shell.mjs';
import { EMSCRIPTEN_VERSION } from './toolchain.mjs';

/** @param {string[]} parts */
export function hash(parts) {
  return createHash('sha256')
    .update([EMSCRIPTEN_VERSION, ...parts].join('\0'))
    .digest('hex')
    .slice(0, 32);
}

/** @param {string} path Relative to the checkout. */
export function readSource(path) {
  return readFileSync(join(ROOT, path), 'utf8');
}

/**
 * A source file and all the project's headers that it includes.
 * @param {string} source
 */
export function dependenciesOf(source) {
  const files = new Set([source]);
  for (const file of files) {
    for (const [, header] of readSource(file).matchAll(/^#include "(.+)"/gm)) {
      files.add(
        existsSync(join(ROOT, 'cpp', header)) ? join('cpp', header) : join(dirname(file), header),
      );
    }
  }
  return [...files];
}
