// A model's values, to and from files. Item i of a sequence is the tensor "name.i".

import * as fl from 'fourlane';

import { type Arguments, UsageError } from './command.js';
import { sourceOptions } from './loading.js';

export const INPUT_DETAILS = `An INPUT is NAME=FILE.npy, a FILE.safetensors whose tensors have the
inputs' names, or FILE.npy alone for a model with one input.`;

export function isNpy(path: string): boolean {
  return /\.npy($|\?)/i.test(path);
}

/** The name of the input that a tensor's name stands for. */
function portOf(ports: readonly fl.Port[], key: string): fl.Port | undefined {
  return ports.find(({ name, sequence }) => name === (sequence ? key.replace(/\.\d+$/, '') : key));
}

async function readOperand(
  operand: string,
  ports: readonly fl.Port[],
  options: fl.SourceOptions,
): Promise<[string, fl.Tensor][]> {
  const [, key = '', file = ''] = /^(.+?)=(.+)$/s.exec(operand) ?? [];
  if (portOf(ports, key) !== undefined) return [[key, await fl.loadNpy(file, options)]];
  if (!isNpy(operand)) return Object.entries((await fl.loadSafetensors(operand, options)).tensors);
  if (ports.length === 1) return [[ports[0].name, await fl.loadNpy(operand, options)]];
  const names = ports.map(({ name }) => name).join(', ');
  throw new UsageError(`give "${operand}" as NAME=FILE, where NAME is one of: ${names}`);
}

/** Reads the operands after the model. */
export async function readInputs(
  args: Arguments,
  ports: readonly fl.Port[],
): Promise<Record<string, fl.ModelValue>> {
  const tensors = new Map<string, fl.Tensor>();
  for (const operand of args.operands.slice(1)) {
    for (const [key, tensor] of await readOperand(operand, ports, sourceOptions(args))) {
      if (tensors.has(key)) throw new UsageError(`the input "${key}" is given twice`);
      tensors.set(key, tensor);
    }
  }
  const sequences: [string, fl.Tensor[]][] = [];
  for (const { name, optional } of ports.filter(({ sequence }) => sequence)) {
    const items: fl.Tensor[] = [];
    for (let item; (item = tensors.get(`${name}.${items.length}`)); items.push(item))
      tensors.delete(`${name}.${items.length}`);
    if (items.length > 0 || !optional) sequences.push([name, items]);
  }
  return Object.fromEntries<fl.ModelValue>([...sequences, ...tensors]);
}

/** Ones are valid as a mask, a token and an index alike. */
function madeUp({ name, dtype, shape }: fl.Port): fl.Tensor {
  if (shape === undefined) throw new UsageError(`the input "${name}" has no shape, so give a file`);
  const sizes = shape.map((size) => (typeof size === 'number' ? size : 1));
  return dtype.includes('float') ? fl.rand(sizes, { dtype }) : fl.ones(sizes, { dtype });
}

/** Like `readInputs`, but it makes up those that are not given. */
export async function readOrMakeInputs(
  args: Arguments,
  ports: readonly fl.Port[],
): Promise<Record<string, fl.ModelValue>> {
  const given = await readInputs(args, ports);
  fl.seed(0);
  const missing = ports.filter(({ name, optional }) => !optional && !Object.hasOwn(given, name));
  return { ...given, ...Object.fromEntries(missing.map((port) => [port.name, madeUp(port)])) };
}

export function flatTensors(values: Record<string, fl.ModelValue>): [string, fl.Tensor][] {
  return Object.entries(values).flatMap(([name, value]): [string, fl.Tensor][] =>
    value instanceof fl.Tensor ? [[name, value]] : (value ?? []).map((x, i) => [`${name}.${i}`, x]),
  );
}

export function portsOf(values: Record<string, fl.ModelValue>): fl.Port[] {
  return flatTensors(values).map(([name, { dtype, shape }]) => ({ name, dtype, shape }));
}

/** Such as `float32[batch,3]`. */
export function typeOf({ dtype, shape, sequence, optional }: fl.Port): string {
  const sizes = shape?.map((size) => (size === '' ? '?' : size)).join() ?? '...';
  return `${optional ? 'optional ' : ''}${sequence ? 'sequence of ' : ''}${dtype}[${sizes}]`;
}
