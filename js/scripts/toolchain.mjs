// Finds the pinned tools, or installs them in the user's cache folder.

import { existsSync } from 'node:fs';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { delimiter, join } from 'node:path';

import { cachePath } from './cache.mjs';
import { findProgram, run } from './shell.mjs';

export const EMSCRIPTEN_VERSION = '4.0.9';

/**
 * @typedef {object} Compiler
 * @property {string} path The `em++` program.
 * @property {NodeJS.ProcessEnv} env
 */

/**
 * Gives a folder in the cache, which `install` fills unless an earlier call has finished doing so.
 * @param {string} name
 * @param {(folder: string) => Promise<unknown>} install
 */
export async function installOnce(name, install) {
  const folder = cachePath('tools', name);
  const marker = join(folder, '.installed');
  if (!existsSync(marker)) {
    console.error(`Installing ${name} in ${folder}`);
    await rm(folder, { recursive: true, force: true });
    await mkdir(cachePath('tools'), { recursive: true });
    await install(folder);
    await writeFile(marker, '');
  }
  return folder;
}

function findConda() {
  return findProgram('micromamba') ?? findProgram('mamba') ?? findProgram('conda');
}

/**
 * Gives the prefix in which a conda-forge package is installed.
 * @param {string} name
 * @param {string} version
 * @param {string[]} companions Other packages for the same prefix.
 */
export function condaPackage(name, version, companions = []) {
  return installOnce(`${name}-${version}`, (prefix) => {
    const conda = findConda();
    if (conda === undefined)
      throw new Error(`Installing ${name} needs micromamba, mamba or conda on PATH.`);
    const channel = ['--override-channels', '--channel', 'conda-forge'];
    return run(conda, [
      'create',
      '--yes',
      '--quiet',
      '--prefix',
      prefix,
      ...channel,
      `${name}=${version}`,
      ...companions,
    ]);
  });
}

/** A Node that has relaxed SIMD: this one, if it is new enough. */
export async function nodeWithRelaxedSimd() {
  if (parseInt(process.versions.node) >= 22) return process.execPath;
  return join(await condaPackage('nodejs', '24'), 'bin', 'node');
}

/** @returns {Promise<Compiler | undefined>} */
async function compilerOnPath() {
  const path = findProgram('em++');
  if (path === undefined) return undefined;
  try {
    if (!(await run(path, ['--version'])).includes(` ${EMSCRIPTEN_VERSION} `)) return undefined;
    // conda-forge's package comes with a Binaryen that is too old to link with.
    const binaryen = (await run(join(path, '..', 'em-config'), ['BINARYEN_ROOT'])).trim();
    const help = await run(join(binaryen, 'bin', 'wasm-opt'), ['--help']);
    return help.includes('--no-stack-ir') ? { path, env: process.env } : undefined;
  } catch {
    return undefined;
  }
}

/** @returns {Promise<Compiler>} */
async function compilerFromConda() {
  const bin = join(await condaPackage('emscripten', EMSCRIPTEN_VERSION), 'bin');
  const binaryen = await condaPackage('binaryen', '121');
  const PATH = [bin, process.env.PATH].join(delimiter);
  return {
    path: join(bin, 'em++'),
    env: { ...withoutEmscriptenSettings(), PATH, EM_BINARYEN_ROOT: binaryen },
  };
}

/** @returns {Promise<Compiler>} */
async function compilerFromEmsdk() {
  const folder = await installOnce(`emsdk-${EMSCRIPTEN_VERSION}`, async (target) => {
    const repository = 'https://github.com/emscripten-core/emsdk.git';
    await run('git', ['clone', '--depth=1', `--branch=${EMSCRIPTEN_VERSION}`, repository, target]);
    await run(join(target, 'emsdk'), ['install', EMSCRIPTEN_VERSION]);
    await run(join(target, 'emsdk'), ['activate', EMSCRIPTEN_VERSION]);
  });
  const env = { ...withoutEmscriptenSettings(), EM_CONFIG: join(folder, '.emscripten') };
  return { path: join(folder, 'upstream', 'emscripten', 'em++'), env };
}

/** Another installation's settings would misdirect ours. */
function withoutEmscriptenSettings() {
  return Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^(EM_|EMSDK|LLVM$|BINARYEN$)/.test(name)),
  );
}

/** The pinned Emscripten: from PATH, else from conda-forge, else through emsdk. */
export async function emscripten() {
  // conda-forge has no Emscripten for Linux on Arm.
  const condaHasIt = !(process.platform === 'linux' && process.arch === 'arm64');
  const isInstalled = existsSync(
    cachePath('tools', `emscripten-${EMSCRIPTEN_VERSION}`, '.installed'),
  );
  const usesConda = isInstalled || (condaHasIt && findConda() !== undefined);
  return (await compilerOnPath()) ?? (usesConda ? compilerFromConda() : compilerFromEmsdk());
}
