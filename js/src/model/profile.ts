import { formatTable } from '../table.js';

type Shape = readonly number[];

/** One node that ran once, as the engine reports it. Times are in nanoseconds. */
export interface ProfileEvent {
  node: number;
  name: string;
  kernel: string;
  inputs: Shape[];
  output: Shape;
  start: number;
  duration: number;
  operations: number;
}

/** One node of the optimised graph. */
export interface ProfileRow {
  /** The node of the model's file that it came from. */
  readonly name: string;
  /** As in `model.operations`. */
  readonly kernel: string;
  /** The shapes at its first call. */
  readonly inputs: readonly Shape[];
  readonly output: Shape;
  /** More than 1 inside a loop. */
  readonly calls: number;
  /** For all its calls together. */
  readonly milliseconds: number;
  /** For products, convolutions and attention: the rate, and that as a share of `limitGflops`. */
  readonly gflops?: number;
  readonly shareOfLimit?: number;
}

/** What `JSON.stringify` turns into a file for Perfetto or chrome://tracing. */
export interface ChromeTrace {
  traceEvents: {
    name: string;
    ph: 'X';
    ts: number;
    dur: number;
    pid: number;
    tid: number;
    args: { node: string; shapes: string };
  }[];
}

interface Total {
  first: ProfileEvent;
  calls: number;
  duration: number;
  operations: number;
}

function totalsBy<Key>(
  parts: Iterable<Total>,
  keyOf: (event: ProfileEvent) => Key,
): Map<Key, Total> {
  const totals = new Map<Key, Total>();
  for (const part of parts) {
    const total = totals.get(keyOf(part.first));
    if (total === undefined) {
      totals.set(keyOf(part.first), { ...part });
    } else {
      total.calls += part.calls;
      total.duration += part.duration;
      total.operations += part.operations;
    }
  }
  return totals;
}

/** Each node's totals from the run in which it was fastest. */
function fastestTotals(runs: ProfileEvent[][]): Total[] {
  const fastest = new Map<number, Total>();
  for (const events of runs) {
    const parts = events.map((first) => ({ ...first, first, calls: 1 }));
    for (const [node, total] of totalsBy(parts, (event) => event.node)) {
      if (total.duration < (fastest.get(node)?.duration ?? Infinity)) fastest.set(node, total);
    }
  }
  return [...fastest.values()];
}

function shapesOf({ inputs, output }: Pick<ProfileRow, 'inputs' | 'output'>): string {
  return `${inputs.map((shape) => `[${shape.join()}]`).join(' ')} -> [${output.join()}]`;
}

/** Where a run's time goes. Make one with `model.profile`. */
export class Profile {
  /** In running order. */
  readonly rows: readonly ProfileRow[];
  /** The sum over the rows. */
  readonly milliseconds: number;
  /** The float32 rate of the engine's tile kernel on cached data, on all its threads. */
  readonly limitGflops: number;
  readonly #totals: Total[];
  readonly #lastRun: ProfileEvent[];

  /** @internal */
  constructor(runs: ProfileEvent[][], limitGflops: number) {
    this.limitGflops = limitGflops;
    this.#totals = fastestTotals(runs);
    this.#lastRun = runs[runs.length - 1];
    this.rows = this.#totals.map((total) => this.#rowOf(total));
    this.milliseconds = this.rows.reduce((sum, row) => sum + row.milliseconds, 0);
  }

  /** The time per kernel, and then the nodes, slowest first: all of them, or the `top` few. */
  table({ top = Infinity }: { top?: number } = {}): string {
    const slowestFirst = (a: ProfileRow, b: ProfileRow): number => b.milliseconds - a.milliseconds;
    const heading = ['ms', 'share', 'calls', 'GFLOPS', 'of limit', 'kernel'];
    const cellsOf = (row: ProfileRow): string[] => [
      row.milliseconds.toFixed(3),
      `${((100 * row.milliseconds) / (this.milliseconds || 1)).toFixed(1)}%`,
      String(row.calls),
      row.gflops?.toFixed(1) ?? '',
      row.shareOfLimit === undefined ? '' : `${(100 * row.shareOfLimit).toFixed(0)}%`,
      row.kernel,
    ];
    const kernels = [...totalsBy(this.#totals, (event) => event.kernel).values()]
      .map((total) => this.#rowOf(total))
      .sort(slowestFirst)
      .map(cellsOf);
    const nodes = [...this.rows]
      .sort(slowestFirst)
      .slice(0, top)
      .map((row) => [...cellsOf(row), shapesOf(row), row.name]);
    return [
      `${this.milliseconds.toFixed(3)} ms in ${this.rows.length} nodes; the limit is ${this.limitGflops.toFixed(1)} GFLOPS`,
      formatTable([heading, ...kernels], 5),
      formatTable([[...heading, 'shapes', 'node'], ...nodes], 5),
    ].join('\n\n');
  }

  /** The last run, with an event for every call of every node. */
  chromeTrace(): ChromeTrace {
    return {
      traceEvents: this.#lastRun.map((event) => ({
        name: event.kernel,
        ph: 'X',
        ts: event.start / 1000,
        dur: event.duration / 1000,
        pid: 1,
        tid: 1,
        args: { node: event.name, shapes: shapesOf(event) },
      })),
    };
  }

  /** The same as `table()`. */
  toString(): string {
    return this.table();
  }

  #rowOf({ first, calls, duration, operations }: Total): ProfileRow {
    const { name, kernel, inputs, output } = first;
    const row = { name, kernel, inputs, output, calls, milliseconds: duration / 1e6 };
    if (operations === 0 || duration === 0) return row;
    const gflops = operations / duration;
    return { ...row, gflops, shareOfLimit: gflops / this.limitGflops };
  }
}
