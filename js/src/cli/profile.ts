import type { Command } from './command.js';
import { loadOnnx, MODEL_OPTIONS, SIZE_OPTION } from './loading.js';
import { checkFolderOf, save } from './output.js';
import { INPUT_DETAILS, portsOf, readOrMakeInputs } from './tensors.js';
import { report } from './terminal.js';

export const profile: Command = {
  summary: 'Show where the time of an ONNX model goes',
  operands: 'MODEL [INPUT...]',
  operandCount: [1, Infinity],
  details: `Inputs that are not given are made up.\n${INPUT_DETAILS}`,
  options: {
    runs: { value: 'N', help: 'Give each node its least time in so many runs (default: 5)' },
    top: { value: 'N', help: 'How many of the slowest nodes to list (default: 20)' },
    trace: { value: 'FILE', help: 'Write the last run as a trace for Perfetto' },
    ...SIZE_OPTION,
    ...MODEL_OPTIONS,
  },

  async run(args) {
    const [runs, top = 20, trace] = [args.whole('runs'), args.whole('top'), args.text('trace')];
    await checkFolderOf(trace);
    const model = await loadOnnx(args);
    const inputs = await readOrMakeInputs(args, model.inputs);
    const result = await model.profile(inputs, { runs });
    if (trace !== undefined) await save(trace, JSON.stringify(result.chromeTrace()));
    const { milliseconds, limitGflops, rows } = result;
    report(args, { inputs: portsOf(inputs), milliseconds, limitGflops, rows }, () =>
      result.table({ top }),
    );
  },
};
