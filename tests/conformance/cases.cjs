// Reads cases in ONNX's test layout: a folder with model.onnx and test_data_set_N/{input,output}_N.pb.

const { existsSync, readdirSync, readFileSync } = require('node:fs');
const { join } = require('node:path');

const { onnx } = require('onnx-proto');

const { TYPES } = require('../support/onnx.cjs');
const { ARRAYS, sizeOf } = require('../support/values.cjs');

const MODEL = { graph: 7 };
const GRAPH = { initializer: 5, input: 11, output: 12 };
const VALUE_INFO = { name: 1, type: 2 };
const TYPE = { tensor: 1, sequence: 4, optional: 9 };
const CONTAINER = { tensors: 3, sequences: 5 };
const TENSOR = { name: 8 };
const NIBBLE_TYPES = { 21: 'uint8', 22: 'int8' };

/**
 * The fields of a message, as { number, body, whole }. Models are edited at this level because
 * onnx-proto would drop the fields that are newer than it is.
 */
function fieldsOf(bytes) {
  let at = 0;
  const varint = () => {
    let number = 0;
    for (let scale = 1; ; scale *= 128) {
      number += (bytes[at] & 127) * scale;
      if (!(bytes[at++] & 128)) return number;
    }
  };
  const fields = [];
  while (at < bytes.length) {
    const start = at;
    const tag = varint();
    const wire = tag & 7;
    if (wire === 0) varint();
    const length = wire === 2 ? varint() : { 0: 0, 1: 8, 5: 4 }[wire];
    const body = bytes.subarray(at, (at += length));
    fields.push({ number: tag >> 3, body, whole: bytes.subarray(start, at) });
  }
  return fields;
}

const bodies = (bytes, number) =>
  fieldsOf(bytes)
    .filter((item) => item.number === number)
    .map(({ body }) => body);

function field(number, body) {
  const head = [number * 8 + 2];
  let rest = body.length;
  for (; rest > 127; rest >>>= 7) head.push((rest & 127) | 128);
  return Buffer.concat([Buffer.from([...head, rest]), body]);
}

/** A model takes and gives 4-bit elements as a byte each. */
function readNibbles(proto, dtype) {
  const shape = proto.dims.map(Number);
  const pairs = proto.rawData.length ? proto.rawData : proto.int32Data;
  const data = ARRAYS[dtype].from({ length: sizeOf(shape) }, (_, i) => {
    const nibble = (pairs[i >> 1] >> (4 * (i % 2))) & 15;
    return dtype === 'int8' && nibble > 7 ? nibble - 16 : nibble;
  });
  return { dtype, shape, data };
}

function readTensor(bytes) {
  const proto = onnx.TensorProto.decode(bytes);
  if (proto.dataType in NIBBLE_TYPES) return readNibbles(proto, NIBBLE_TYPES[proto.dataType]);
  const dtype = Object.keys(TYPES).find((name) => TYPES[name] === proto.dataType);
  if (!dtype) throw new Error(`the case has a tensor of element type ${proto.dataType}`);
  const lists = ['floatData', 'doubleData', 'int32Data', 'int64Data', 'uint64Data'];
  const convert = dtype.endsWith('int64') ? (item) => BigInt(String(item)) : Number;
  const data = proto.rawData.length
    ? new ARRAYS[dtype](Uint8Array.from(proto.rawData).buffer)
    : ARRAYS[dtype].from(
        lists.flatMap((list) => proto[list]),
        convert,
      );
  return { dtype, shape: proto.dims.map(Number), data };
}

/** A plain value, an array of them for a sequence, or null for an empty optional. */
function readValue(bytes, kind) {
  if (kind === TYPE.tensor) return readTensor(bytes);
  const tensors = bodies(bytes, CONTAINER.tensors).map(readTensor);
  if (kind === TYPE.sequence) return tensors;
  const [sequence] = bodies(bytes, CONTAINER.sequences);
  return sequence ? readValue(sequence, TYPE.sequence) : (tensors[0] ?? null);
}

function portOf(info) {
  const [type] = bodies(info, VALUE_INFO.type);
  return { name: String(bodies(info, VALUE_INFO.name)[0]), kind: fieldsOf(type)[0].number };
}

function withInitializers(model, constants) {
  const isMoved = ({ number, body }) =>
    number === GRAPH.input && constants.some(({ name }) => name === portOf(body).name);
  const rewrite = (graph) =>
    Buffer.concat([
      ...fieldsOf(graph).flatMap((item) => (isMoved(item) ? [] : [item.whole])),
      ...constants.map(({ name, bytes }) =>
        field(GRAPH.initializer, Buffer.concat([bytes, field(TENSOR.name, Buffer.from(name))])),
      ),
    ]);
  return Buffer.concat(
    fieldsOf(model).map(({ number, body, whole }) =>
      number === MODEL.graph ? field(number, rewrite(body)) : whole,
    ),
  );
}

/**
 * Two runs for each set of data: one feeds the inputs, and one has them as initialisers. The values
 * are read on demand, since a model that is refused may have types that cannot be.
 */
function runsOf(folder) {
  const model = readFileSync(join(folder, 'model.onnx'));
  const [graph] = bodies(model, MODEL.graph);
  const initialized = bodies(graph, GRAPH.initializer).map((tensor) =>
    String(bodies(tensor, TENSOR.name)[0]),
  );
  const read = (files) => () =>
    Object.fromEntries(files.map(({ name, kind, bytes }) => [name, readValue(bytes, kind)]));
  const sets = readdirSync(folder).filter((name) => name.startsWith('test_data_set_'));
  if (sets.length === 0) throw new Error('the case has no data');
  return sets.flatMap((set) => {
    const withBytes = (side) => (port, index) => ({
      ...port,
      bytes: readFileSync(join(folder, set, `${side}_${index}.pb`)),
    });
    const inputs = bodies(graph, GRAPH.input)
      .map(portOf)
      .filter(({ name }) => !initialized.includes(name))
      .map(withBytes('input'));
    const expected = read(bodies(graph, GRAPH.output).map(portOf).map(withBytes('output')));
    const tensors = inputs.filter(({ kind }) => kind === TYPE.tensor);
    const others = inputs.filter(({ kind }) => kind !== TYPE.tensor);
    return [
      { how: 'fed', model, inputs: read(inputs), expected },
      { how: 'constant', model: withInitializers(model, tensors), inputs: read(others), expected },
    ];
  });
}

/** The folders at or under `folder` that hold a case. */
function findCases(folder) {
  if (existsSync(join(folder, 'model.onnx'))) return [folder];
  return readdirSync(folder, { withFileTypes: true })
    .filter((entry) => entry.isDirectory())
    .flatMap(({ name }) => findCases(join(folder, name)));
}

module.exports = { findCases, runsOf };
