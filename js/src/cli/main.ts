#!/usr/bin/env node
// The `fourlane` command. Ctrl-C keeps its default, which also ends a long operator at once.

import { version } from 'fourlane/package.json';

import { bench } from './bench.js';
import { cache } from './cache.js';
import { chat } from './chat.js';
import { Arguments, type Command, helpOf, UsageError } from './command.js';
import { inspect } from './inspect.js';
import { profile } from './profile.js';
import { run } from './run.js';
import { jsonOf, print, table, warn } from './terminal.js';
import { translate } from './translate.js';

const COMMANDS = new Map<string, Command>(
  Object.entries({ inspect, run, bench, profile, chat, translate, cache }),
);

const HELP = `Usage: fourlane COMMAND [options]

${table([...COMMANDS].map(([name, { summary }]) => [`  ${name}`, summary]))}

A MODEL is a path, a URL or hf:owner/repository/path. HF_TOKEN opens private ones.
"fourlane COMMAND --help" describes a command, and "fourlane --version" gives the version.`;

async function main([name, ...rest]: (string | undefined)[]): Promise<void> {
  if (name === undefined) throw new UsageError(`expected a command\n\n${HELP}`);
  if (name === 'help' && rest.length > 0) return main([rest[0], '--help']);
  const answer = ['help', '--help', '-h'].includes(name)
    ? HELP
    : ['--version', '-v'].includes(name) && version;
  if (answer) {
    print(answer);
    return;
  }
  const command = COMMANDS.get(name);
  if (command === undefined)
    throw new UsageError(`"${name}" is not one of: ${[...COMMANDS.keys()].join(', ')}`);
  const args = new Arguments(command, rest as string[]);
  if (args.has('help')) {
    print(helpOf(name, command));
    return;
  }
  const [least, most] = command.operandCount;
  if (args.operands.length < least || args.operands.length > most)
    throw new UsageError(`expected: fourlane ${name} ${command.operands}`);
  return command.run(args);
}

process.stdout.on('error', ({ code, message }: NodeJS.ErrnoException) => {
  // A reader such as `head` has had all that it wants.
  if (code === 'EPIPE') process.exit();
  warn(`cannot write the output: ${message}`);
  process.exit(1);
});
process.stderr.on('error', () => undefined);

const words = process.argv.slice(2);
main(words).catch((error: unknown) => {
  const { code = 'failed', message } = error as NodeJS.ErrnoException;
  const isUsage = error instanceof UsageError;
  warn(
    isUsage && COMMANDS.has(words[0]) ? `${message}\nSee "fourlane ${words[0]} --help".` : message,
  );
  if (words.includes('--json')) print(jsonOf({ error: { code, message } }));
  process.exitCode = isUsage ? 2 : 1;
});
