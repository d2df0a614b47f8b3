import * as fl from 'fourlane';

import { type Command, UsageError } from './command.js';
import { loadOnnx, MODEL_OPTIONS } from './loading.js';
import { checkFolderOf, save } from './output.js';
import { flatTensors, INPUT_DETAILS, isNpy, portsOf, readInputs, typeOf } from './tensors.js';
import { jsonOf, print, printable, report, table } from './terminal.js';

function encode(path: string, tensors: [string, fl.Tensor][]): Uint8Array {
  if (!isNpy(path)) return fl.encodeSafetensors(Object.fromEntries(tensors));
  if (tensors.length === 1) return fl.encodeNpy(tensors[0][1]);
  const names = tensors.map(([name]) => name).join(', ');
  throw new UsageError(
    `a .npy file holds one tensor; write a .safetensors file, or --select one of: ${names}`,
  );
}

export const run: Command = {
  summary: 'Run an ONNX model on tensors in files',
  operands: 'MODEL [INPUT...]',
  operandCount: [1, Infinity],
  details: `The outputs are printed, or written to a file.\n${INPUT_DETAILS}`,
  options: {
    output: { short: 'o', value: 'FILE', help: 'Write the outputs to a .safetensors or .npy file' },
    select: {
      value: 'NAME',
      help: 'Give this output, or any tensor in the graph; may be repeated',
    },
    'check-nan': { help: 'Fail at the first node whose result holds NaN' },
    ...MODEL_OPTIONS,
  },

  async run(args) {
    const path = args.text('output');
    if (path !== undefined && !/\.(npy|safetensors)$/i.test(path))
      throw new UsageError(`--output must end in .npy or .safetensors, not "${path}"`);
    await checkFolderOf(path);
    const model = await loadOnnx(args, { outputs: args.all('select') });
    const inputs = await readInputs(args, model.inputs);
    const values = await model.run(inputs, { checkNaN: args.has('check-nan') });
    const [tensors, outputs] = [flatTensors(values), portsOf(values)];

    if (path !== undefined) {
      await save(path, encode(path, tensors));
      const rows = outputs.map((port) => [port.name, typeOf(port)]);
      report(args, { file: path, outputs }, () => table([['Wrote', path], ...rows]));
    } else if (args.has('json')) {
      print(
        jsonOf({ outputs: outputs.map((port, i) => ({ ...port, data: tensors[i][1].toArray() })) }),
      );
    } else {
      for (const [name, tensor] of tensors) print(`${printable(name)}: ${tensor.toString()}`);
    }
  },
};
