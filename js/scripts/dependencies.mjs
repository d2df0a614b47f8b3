import { existsSync } from 'node:fs';
import { join } from 'node:path';

import { readJson, ROOT, run } from './shell.mjs';

/** Installs the locked npm packages, unless those that the project names are already there. */
export async function installDependencies() {
  const { packages } = /** @type {{ packages: Record<string, { version: string }> }} */ (
    readJson('package-lock.json')
  );
  const { dependencies, devDependencies } = /** @type {Record<string, object>} */ (
    readJson('package.json')
  );
  const isCurrent = Object.keys({ ...dependencies, ...devDependencies }).every((name) => {
    const manifest = `node_modules/${name}/package.json`;
    if (!existsSync(join(ROOT, manifest))) return false;
    return (
      /** @type {{ version: string }} */ (readJson(manifest)).version ===
      packages[`node_modules/${name}`].version
    );
  });
  if (isCurrent) return;
  console.error('Installing npm packages');
  // Without --ignore-scripts, this would run `prepare`, which builds for every host.
  await run('npm', ['ci', '--ignore-scripts', '--include=dev', '--no-dry-run', '--no-global']);
}
