// The path of every eager op: arguments into the shared buffer, one native call, a tensor out.

import { dtypeCode } from '../dtype.js';
import { classOf, isArray, FourlaneError } from '../errors.js';
import { Cell } from '../memory/cell.js';
import { admit, enforceBudget, moveIn, retryOutOfMemory } from '../memory/heap.js';
import { type Engine, requireEngine } from '../runtime/engine.js';
import { MAX_RANK, OperandTag } from '../runtime/native.js';
import { Layout } from '../tensor/layout.js';
import { Tensor } from '../tensor/tensor.js';

/** A shape, axes or bounds. */
export class Integers {
  constructor(readonly values: readonly number[]) {}
}

/** One axis or several. A negative one counts from the last. */
export type Axes = number | readonly number[];

export function axisList(axes: Axes | null | undefined): Integers | undefined {
  if (axes === undefined || axes === null) return undefined;
  return new Integers(typeof axes === 'number' ? [axes] : axes);
}

/** A number takes the dtype of the last tensor among the operands. */
type Argument = Tensor | number | Integers | undefined;
type Attribute = number | boolean | readonly number[];

const MAX_ARGUMENT_LENGTH = 5 + 2 * MAX_RANK;
const NO_ATTRIBUTES: readonly Attribute[] = [];

/** A primitive of the engine. Its number is the same in every instance. */
class Op {
  private id = -1;

  constructor(readonly name: string) {}

  apply(operands: readonly Argument[], attributes = NO_ATTRIBUTES): Tensor {
    const host = requireEngine();
    if (this.id < 0) this.id = host.check(host.native.findOp(this.name));
    let status = this.call(host, operands, attributes);
    if (status < 0) status = this.retry(host, operands, attributes);
    const first = operands[0];
    const likely = first instanceof Tensor ? first.layout : undefined;
    if (status === 0) return takeResult(host, likely);
    const viewed = operands[status - 1];
    if (!(viewed instanceof Tensor)) throw notATensor(this.name, viewed);
    return new Tensor(viewed.liveCell(this.name), Layout.read(host.buffer(), 2, likely), viewed);
  }

  /** Apart from `apply`, since a closure there would cost every call an allocation. */
  private retry(
    host: Engine,
    operands: readonly Argument[],
    attributes: readonly Attribute[],
  ): number {
    return retryOutOfMemory(host, () => this.call(host, operands, attributes));
  }

  private call(
    host: Engine,
    operands: readonly Argument[],
    attributes: readonly Attribute[],
  ): number {
    if (!writeArguments(host, this.name, operands, attributes)) return -1;
    return host.native.apply(this.id, operands.length, attributes.length);
  }
}

export type { Op };

const opsByName = new Map<string, Op>();

export function op(name: string): Op {
  let found = opsByName.get(name);
  if (found === undefined) opsByName.set(name, (found = new Op(name)));
  return found;
}

/** Wraps the result in the shared buffer, whose storage is new. */
export function takeResult(host: Engine, likely?: Layout): Tensor {
  const buffer = host.buffer();
  const cell = new Cell(buffer[1] | 0);
  const result = new Tensor(cell, Layout.read(buffer, 2, likely));
  admit(host, cell, buffer[0] >>> 0, result);
  enforceBudget(host);
  return result;
}

/** Gives false if a tensor does not fit in the heap. */
export function writeArguments(
  host: Engine,
  user: string,
  operands: readonly Argument[],
  attributes = NO_ATTRIBUTES,
): boolean {
  let partner = -1;
  for (const operand of operands) {
    if (!(operand instanceof Tensor)) continue;
    if (!moveIn(host, operand.liveCell(user), operand.anchor)) return false;
    partner = operand.layout.code;
  }

  const buffer = host.buffer((operands.length + attributes.length) * MAX_ARGUMENT_LENGTH);
  let at = 0;
  for (const operand of operands) {
    if (operand instanceof Tensor) {
      buffer[at++] = OperandTag.tensor;
      buffer[at++] = operand.liveCell(user).handle;
      at = operand.layout.write(buffer, at);
    } else if (operand === undefined) {
      buffer[at++] = OperandTag.absent;
    } else if (operand instanceof Integers) {
      buffer[at++] = OperandTag.integers;
      at = writeList(buffer, at, operand.values, user);
    } else if (typeof operand === 'number') {
      buffer[at++] = OperandTag.number;
      buffer[at++] = partner < 0 ? dtypeCode('float32') : partner;
      buffer[at++] = operand;
    } else {
      throw notATensor(user, operand);
    }
  }
  for (const attribute of attributes) {
    if (typeof attribute === 'number' || typeof attribute === 'boolean') {
      buffer[at++] = 1;
      buffer[at++] = Number(attribute);
    } else {
      at = writeList(buffer, at, attribute, user);
    }
  }
  return true;
}

function writeList(
  buffer: Float64Array,
  at: number,
  list: readonly number[],
  user: string,
): number {
  if (!isArray(list) || list.length > MAX_RANK) throw notAList(user, list);
  buffer[at++] = list.length;
  for (const value of list) {
    if (typeof value !== 'number' || value !== Math.trunc(value)) throw notAList(user, list);
    buffer[at++] = value;
  }
  return at;
}

function notAList(user: string, list: unknown): FourlaneError {
  const found = Array.isArray(list) ? `[${list.join()}]` : classOf(list);
  return new FourlaneError(
    'invalid_argument',
    `${user}: expected up to ${MAX_RANK} whole numbers, not ${found}`,
  );
}

export function notATensor(user: string, value: unknown): FourlaneError {
  return new FourlaneError('invalid_argument', `${user}: expected a tensor, not ${classOf(value)}`);
}
