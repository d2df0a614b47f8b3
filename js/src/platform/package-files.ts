// Finds the package's files in Node, also when a bundler has moved this code away from them, as
// Next.js does on the server.

import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join, resolve } from 'node:path';

const isPackageFolder = (folder: string): boolean => existsSync(join(folder, 'node-worker.cjs'));

/** Looks where the server's own code, or the program that started it, would find the package. */
function findInstalled(): string | undefined {
  const starts = [__filename, join(process.cwd(), 'server'), ...process.argv.slice(1, 2)];
  return starts
    .flatMap((start) => createRequire(resolve(start)).resolve.paths('fourlane') ?? [])
    .map((folder) => join(folder, 'fourlane/dist'))
    .find(isPackageFolder);
}

/** The full path of a file of dist/. */
export function packageFile(name: string): string {
  const installed = isPackageFolder(__dirname) ? undefined : findInstalled();
  // Tools that trace a server's files take `join(__dirname, name)` to mean the whole folder.
  return installed === undefined ? join(__dirname, name) : join(installed, name);
}

/** A `require` that bundlers leave alone. Jest cannot run `import()`. */
export function requireFile<T>(path: string): Promise<T> {
  return Promise.resolve().then(() => createRequire(path)(path) as T);
}
