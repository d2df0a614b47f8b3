// What a command declares, and the reading of its arguments.

import { parseArgs } from 'node:util';

import { formatTable } from '../table.js';

/** A fault in the command line itself. */
export class UsageError extends Error {
  readonly code = 'usage';
}

export interface Option {
  /** What the help calls its value. A switch has none. */
  value?: string;
  short?: string;
  help: string;
}

export interface Command {
  summary: string;
  /** As the help shows them. */
  operands: string;
  operandCount: [least: number, most: number];
  details: string;
  options: Record<string, Option>;
  run(args: Arguments): Promise<void>;
}

function optionsOf(command: Command): [string, Option][] {
  return Object.entries({
    ...command.options,
    json: { help: 'Print JSON' },
    help: { short: 'h', help: 'Print this help' },
  });
}

export function helpOf(name: string, command: Command): string {
  const rows = optionsOf(command).map(([option, { value = '', short, help }]) => [
    `  ${short === undefined ? '   ' : `-${short},`} --${option} ${value}`,
    help,
  ]);
  const usage = `Usage: fourlane ${name} ${command.operands} [options]`;
  return [usage, `${command.summary}. ${command.details}`, formatTable(rows, 0)].join('\n\n');
}

export class Arguments {
  readonly operands: string[];
  private readonly values: Record<string, unknown>;

  constructor(command: Command, args: string[]) {
    const options = optionsOf(command).map(([name, { value, short }]) => {
      const type = value === undefined ? 'boolean' : 'string';
      return [name, { type, multiple: true, ...(short && { short }) }] as const;
    });
    try {
      const parsed = parseArgs({
        args,
        options: Object.fromEntries(options),
        allowPositionals: true,
      });
      this.operands = parsed.positionals;
      this.values = parsed.values;
    } catch (error) {
      throw new UsageError((error as Error).message);
    }
  }

  has(name: string): boolean {
    return name in this.values;
  }

  all(name: string): string[] {
    return (this.values[name] as string[] | undefined) ?? [];
  }

  /** The last value that was given. */
  text(name: string): string | undefined {
    return this.all(name).at(-1);
  }

  number(name: string): number | undefined {
    const text = this.text(name);
    if (text === undefined) return undefined;
    if (text.trim() === '' || !Number.isFinite(Number(text)))
      throw new UsageError(`--${name} must be a number, such as 0.5, not "${text}"`);
    return Number(text);
  }

  whole(name: string, least = 1): number | undefined {
    const text = this.text(name);
    if (text === undefined) return undefined;
    if (!/^\d{1,15}$/.test(text) || Number(text) < least)
      throw new UsageError(`--${name} must be a whole number from ${least} up, not "${text}"`);
    return Number(text);
  }
}
