// The path of every eager op: arguments into the shared buffer, one native call, a tensor out.

import { dtypeCode } from '../dtype.js';
import { FourlaneError, invalid } from '../errors.js';
import { classOf, isArray } from '../kinds.js';
import { Cell } from '../memory/cell.js';
import { admit, allocating, enforceBudget, moveIn, retryOutOfMemory } from '../memory/heap.js';
import { type Engine, requireEngine } from '../runtime/engine.js';
import { MAX_RANK, OperandTag, ResultField } from '../runtime/native.js';
import { Layout } from './layout.js';
import { writeTensor } from './operand.js';
import { Tensor } from './tensor.js';

/** A shape, axes or bounds. */
export class Integers {
  constructor(readonly values: readonly number[]) {}
}

/** A number that takes a given dtype if it can. */
export class Scalar {
  constructor(
    readonly value: number,
    readonly code: number,
  ) {}
}

/** One axis or several. A negative one counts from the last. */
export type Axes = number | readonly number[];

export function listOf(values: Axes): readonly number[] {
  return typeof values === 'number' ? [values] : values;
}

export function axisList(axes: Axes | null | undefined): Integers | undefined {
  return axes === undefined || axes === null ? undefined : new Integers(listOf(axes));
}

/** A plain number takes the dtype of the last tensor among the operands. */
export type Argument = Tensor | number | Scalar | Integers | undefined;
/** An array is a few whole numbers, and a `Float64Array` is any numbers. */
export type Attribute = number | boolean | readonly number[] | Float64Array;

const MAX_ARGUMENT_LENGTH = 6 + 2 * MAX_RANK;
const NO_ATTRIBUTES: readonly Attribute[] = [];

/** A primitive of the engine. Its number is the same in every instance. */
class Op {
  private number = -1;

  constructor(readonly name: string) {}

  get id(): number {
    if (this.number < 0) {
      const host = requireEngine();
      this.number = host.check(host.native.findOp(host.text(this.name)));
    }
    return this.number;
  }

  apply(operands: readonly Argument[], attributes = NO_ATTRIBUTES): Tensor {
    const host = requireEngine();
    let status = this.call(host, operands, attributes);
    if (status < 0) status = this.retry(host, operands, attributes);

    const first = operands[0];
    const likely = first instanceof Tensor ? first.layout : undefined;
    if (status === 0) return takeResult(host, likely);
    const viewed = operands[status - 1];
    if (!(viewed instanceof Tensor)) throw notATensor(this.name, viewed);
    const buffer = host.buffer();
    const layout = Layout.read(buffer, ResultField.layout, likely);
    return new Tensor(viewed.liveCell(this.name), layout, idIn(buffer), viewed);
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
    const { id } = this;
    if (!writeArguments(host, this.name, operands, attributes)) return -1;
    return host.native.apply(id, operands.length, attributes.length);
  }
}

export type { Op };

const opsByName = new Map<string, Op>();

export function op(name: string): Op {
  let found = opsByName.get(name);
  if (found === undefined) opsByName.set(name, (found = new Op(name)));
  return found;
}

/** Keeps the usual id a small integer, which V8 stores without allocating. */
function idIn(buffer: Float64Array): number {
  const id = buffer[ResultField.id];
  return (id | 0) === id ? id | 0 : id;
}

/** Wraps the result in the shared buffer, whose storage is new. */
function takeResult(host: Engine, likely?: Layout): Tensor {
  const buffer = host.buffer();
  const cell = new Cell(buffer[ResultField.size] | 0);
  const result = new Tensor(cell, Layout.read(buffer, ResultField.layout, likely), idIn(buffer));
  admit(host, cell, buffer[ResultField.storage] >>> 0, result);
  enforceBudget(host);
  return result;
}

/** Takes the tensors that a native call has offered, given its result. */
export function takeResults(host: Engine, count: number): Tensor[] {
  const results: Tensor[] = [];
  for (let index = 0; index < host.check(count); index++) {
    host.native.takeResult(index);
    results.push(takeResult(host));
  }
  return results;
}

/** Makes a native call on tensors. It is repeated if it runs out of memory. */
export function callWith(
  host: Engine,
  user: string,
  tensors: readonly (Tensor | undefined)[],
  call: () => number,
): number {
  return allocating(host, () => (writeArguments(host, user, tensors) ? call() : -1));
}

/** Puts tensors in the shared buffer, for a native call that must not be repeated. */
export function passTensors(
  host: Engine,
  user: string,
  tensors: readonly (Tensor | undefined)[],
): number {
  return callWith(host, user, tensors, () => tensors.length);
}

/** Gives false if a tensor does not fit in the heap. */
function writeArguments(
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
  let length = (operands.length + attributes.length) * MAX_ARGUMENT_LENGTH;
  for (const attribute of attributes)
    if (attribute instanceof Float64Array) length += attribute.length;

  const buffer = host.buffer(length);
  let at = 0;
  for (const operand of operands) {
    if (operand instanceof Tensor) {
      at = writeTensor(buffer, at, operand.liveCell(user).handle, operand.id, operand.layout);
    } else if (operand === undefined) {
      buffer[at++] = OperandTag.absent;
    } else if (operand instanceof Integers) {
      buffer[at++] = OperandTag.integers;
      at = writeList(buffer, at, operand.values, user);
    } else if (typeof operand === 'number') {
      buffer[at++] = OperandTag.number;
      buffer[at++] = partner < 0 ? dtypeCode('float32') : partner;
      buffer[at++] = operand;
    } else if (operand instanceof Scalar) {
      buffer[at++] = OperandTag.number;
      buffer[at++] = operand.code;
      buffer[at++] = operand.value;
    } else {
      throw notATensor(user, operand);
    }
  }
  for (const attribute of attributes) {
    if (typeof attribute === 'number' || typeof attribute === 'boolean') {
      buffer[at++] = 1;
      buffer[at++] = Number(attribute);
    } else if (attribute instanceof Float64Array) {
      buffer[at++] = attribute.length;
      buffer.set(attribute, at);
      at += attribute.length;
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
  return invalid(user, `expected up to ${MAX_RANK} whole numbers, not ${found}`);
}

export function notATensor(user: string, value: unknown): FourlaneError {
  return invalid(user, `expected a tensor, not ${classOf(value)}`);
}
