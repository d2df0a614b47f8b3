import { spawn } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';

/** The checkout. */
export const ROOT = fileURLToPath(new URL('../..', import.meta.url));

/**
 * @param {string} path Relative to the checkout.
 * @returns {unknown}
 */
export function readJson(path) {
  return JSON.parse(readFileSync(join(ROOT, path), 'utf8'));
}

export const VERSION = /** @type {{ version: string }} */ (readJson('package.json')).version;

/**
 * The full path of a program on PATH.
 * @param {string} name
 */
export function findProgram(name) {
  return (process.env.PATH ?? '')
    .split(delimiter)
    .map((folder) => join(folder, name))
    .find(existsSync);
}

/**
 * Runs a program and gives its output. That is shown only if it fails, unless `stdio` says otherwise.
 * @param {string} program
 * @param {string[]} args
 * @param {import('node:child_process').SpawnOptions} [options]
 * @returns {Promise<string>}
 */
export function run(program, args, options = {}) {
  return new Promise((resolve, reject) => {
    const child = spawn(program, args, { cwd: ROOT, ...options });
    let output = '';
    for (const stream of [child.stdout, child.stderr]) {
      stream?.setEncoding('utf8').on('data', (/** @type {string} */ text) => (output += text));
    }
    child.on('error', reject).on('close', (code, signal) => {
      if (code === 0) resolve(output);
      else
        reject(
          new Error(
            `${[program, ...args].join(' ')}\nended with ${String(code ?? signal)}\n${output}`,
          ),
        );
    });
  });
}

/**
 * Runs the jobs, one per core at a time.
 * @param {(() => Promise<unknown>)[]} jobs
 */
export async function runInParallel(jobs) {
  const pending = [...jobs];
  const work = async () => {
    for (let job = pending.shift(); job !== undefined; job = pending.shift()) await job();
  };
  await Promise.all(Array.from({ length: availableParallelism() }, work));
}
