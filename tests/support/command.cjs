// Runs the `fourlane` command in a scratch folder.

const { spawn } = require('node:child_process');
const { once } = require('node:events');
const { writeFileSync } = require('node:fs');
const { join } = require('node:path');
const { text } = require('node:stream/consumers');

const { ROOT, scratchFolder } = require('./folders.cjs');

const COMMAND = join(ROOT, require('../../package.json').bin.fourlane);
const THREADS = ['--threads', process.env.FOURLANE_TEST_THREADS ?? '2'];

const folder = scratchFolder('fourlane é ');

const pathOf = (name) => join(folder, name);

function writeFiles(files) {
  for (const [name, bytes] of Object.entries(files)) writeFileSync(pathOf(name), bytes);
}

/** `line` is an array of arguments, or a string of them between spaces. `flags` are for Node. */
function launch(line, flags = []) {
  const args = Array.isArray(line) ? line : line.split(' ');
  const threads = args.length > 1 && !['cache', 'help'].includes(args[0]) ? THREADS : [];
  const options = { cwd: folder, env: { ...process.env, TERM: 'xterm' } };
  return spawn(process.execPath, [...flags, COMMAND, ...args, ...threads], options);
}

/** Gives the exit code, or the signal, and what was printed. */
async function outcomeOf(child) {
  const [stdout, stderr, [code, signal]] = await Promise.all([
    child.stdout.destroyed ? '' : text(child.stdout),
    text(child.stderr),
    once(child, 'exit'),
  ]);
  return { code: code ?? signal, stdout, stderr };
}

function fourlane(line, input = '', flags = []) {
  const child = launch(line, flags);
  child.stdin.on('error', () => undefined).end(input);
  return outcomeOf(child);
}

/** The output of a command that must succeed in silence. */
async function outputOf(line, input) {
  const { stdout, ...rest } = await fourlane(line, input);
  expect(rest).toEqual({ code: 0, stderr: '' });
  return stdout;
}

const jsonOf = async (line, input) => JSON.parse(await outputOf(`${line} --json`, input));

/** Node's flags for a command that takes these streams for terminals. */
const asTerminal = (...streams) => [
  '--import',
  `data:text/javascript,${streams.map((name) => `process.${name}.isTTY = true;`).join('')}`,
];

module.exports = { asTerminal, fourlane, jsonOf, launch, outcomeOf, outputOf, pathOf, writeFiles };
