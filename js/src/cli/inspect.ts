import * as fl from 'fourlane';
import { readMetadata } from 'fourlane/text';

import type { Outline } from '../model/session.js';
import { type Arguments, type Command, UsageError } from './command.js';
import {
  CONTEXT_OPTION,
  isGguf,
  isOnDisk,
  load,
  loadGguf,
  loadOnnx,
  MODEL_OPTIONS,
  SIZE_OPTION,
} from './loading.js';
import { typeOf } from './tensors.js';
import { printable, report, table } from './terminal.js';

const EXIT_WILL_NOT_RUN = 3;
const VALUE_WIDTH = 60;
const LONGEST_LIST = 64;

interface Verdict {
  runs: boolean;
  reason?: string;
}

function section(title: string, rows: string[][], numeric = 0): string[] {
  return rows.length === 0 ? [] : [`${title}\n${table(rows, numeric).replace(/^/gm, '  ')}`];
}

function countsSection(title: string, counts: Record<string, number>): string[] {
  const sorted = Object.entries(counts).sort((a, b) => b[1] - a[1]);
  return section(
    title,
    sorted.map(([name, count]) => [String(count), name]),
    1,
  );
}

function countsOf(names: readonly string[]): Record<string, number> {
  const counts = new Map<string, number>();
  for (const name of names) counts.set(name, (counts.get(name) ?? 0) + 1);
  return Object.fromEntries(counts);
}

function conclude(args: Arguments, facts: object, verdict: Verdict, sections: string[]): void {
  const last = verdict.runs
    ? 'It will run.'
    : `It will not run: ${printable(verdict.reason ?? '')}`;
  report(args, { ...facts, ...verdict }, () => [...sections, last].join('\n\n'));
  if (!verdict.runs) process.exitCode = EXIT_WILL_NOT_RUN;
}

async function inspectOnnx(args: Arguments): Promise<void> {
  const seen: { outline?: Outline } = {};
  let model: fl.Model<fl.ModelValue> | undefined;
  let verdict: Verdict = { runs: true };
  try {
    model = await loadOnnx(args, { onOutline: (outline) => (seen.outline = outline) });
  } catch (error) {
    if (seen.outline === undefined) throw error;
    verdict = { runs: false, reason: (error as Error).message };
  }
  const { operators, ...declared } = seen.outline as Outline;
  const { inputs, outputs } = model ?? declared;
  const kernels = countsOf(model?.operations ?? []);
  const rowOf = (port: fl.Port): string[] => [port.name, typeOf(port)];
  conclude(args, { format: 'onnx', inputs, outputs, operators, kernels }, verdict, [
    ...section('Inputs', inputs.map(rowOf)),
    ...section('Outputs', outputs.map(rowOf)),
    ...countsSection('Operators', operators),
    ...countsSection('Kernels, after optimisation', kernels),
  ]);
}

/** A model that would have to be downloaded is judged by its headers alone. */
async function judgeGguf(args: Arguments): Promise<Verdict> {
  const accepted = new AbortController();
  // The first progress comes once the headers have passed.
  const onProgress = (): void => {
    accepted.abort();
  };
  try {
    await loadGguf(args, isOnDisk(args.operands[0]) ? {} : { onProgress, signal: accepted.signal });
  } catch (error) {
    if (error instanceof UsageError) throw error;
    if (!accepted.signal.aborted) return { runs: false, reason: (error as Error).message };
  }
  return { runs: true };
}

async function inspectGguf(args: Arguments): Promise<void> {
  const entries = Object.entries(await load(args, readMetadata)).map(
    ([key, value]): [string, unknown] =>
      Array.isArray(value) && value.length > LONGEST_LIST
        ? [key, { length: value.length }]
        : [key, value],
  );
  const rows = entries.map(([key, value]) => {
    const text = JSON.stringify(value);
    return [key, text.length > VALUE_WIDTH ? `${text.slice(0, VALUE_WIDTH)}...` : text];
  });
  const facts = { format: 'gguf', metadata: Object.fromEntries(entries) };
  conclude(args, facts, await judgeGguf(args), section('Metadata', rows));
}

export const inspect: Command = {
  summary: 'Describe an ONNX or GGUF model, and say whether it will run',
  operands: 'MODEL',
  operandCount: [1, 1],
  details: `The exit code is ${EXIT_WILL_NOT_RUN} if it will not.`,
  options: { ...SIZE_OPTION, ...CONTEXT_OPTION, ...MODEL_OPTIONS },
  run: async (args) => ((await isGguf(args)) ? inspectGguf : inspectOnnx)(args),
};
