// Writes small ONNX models.

const { onnx } = require('onnx-proto');

const { AttributeType } = onnx.AttributeProto;
const TYPES = {
  float32: 1,
  uint8: 2,
  int8: 3,
  uint16: 4,
  int16: 5,
  int32: 6,
  int64: 7,
  bool: 9,
  float16: 10,
  float64: 11,
  uint32: 12,
  uint64: 13,
  bfloat16: 16,
};

let nextName = 0;

function tensorProto({ dtype, shape, data, proto }, name) {
  const rawData = data && new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  return { name, dims: shape, dataType: TYPES[dtype], rawData, ...proto };
}

function valueInfo(name, { dtype, shape, sequence, optional }) {
  const dim = shape?.map((size) =>
    typeof size === 'string' ? { dimParam: size } : { dimValue: size },
  );
  const type = { tensorType: { elemType: TYPES[dtype], shape: dim && { dim } } };
  const inner = sequence ? { sequenceType: { elemType: type } } : type;
  return { name, type: optional ? { optionalType: { elemType: inner } } : inner };
}

function attributeProto([name, item]) {
  if (typeof item === 'string') return { name, type: AttributeType.STRING, s: Buffer.from(item) };
  if (item.refAttrName) return { name, ...item };
  if (Array.isArray(item) && typeof item[0] === 'string') {
    return { name, type: AttributeType.STRINGS, strings: item.map((text) => Buffer.from(text)) };
  }
  if (Array.isArray(item) && !item.every((number) => Number.isInteger(Number(number)))) {
    return { name, type: AttributeType.FLOATS, floats: item };
  }
  if (Array.isArray(item)) return { name, type: AttributeType.INTS, ints: item };
  if (Number.isInteger(item)) return { name, type: AttributeType.INT, i: item };
  if (typeof item === 'number') return { name, type: AttributeType.FLOAT, f: item };
  if (item.tensorType) return { name, type: AttributeType.TYPE_PROTO, tp: item };
  if (item.node) return { name, type: AttributeType.GRAPH, g: item };
  return { name, type: AttributeType.TENSOR, t: tensorProto(item) };
}

/**
 * Builds a graph. `build(g, ...inputs)` gives the outputs, each a name or [name, type]; they are
 * float32 of any shape by default. `g.Add(a, b, attributes?)` adds a node and gives the name of its
 * output, or of several with the attribute `outputs`. An operand is a name or a constant value.
 */
function graph(inputs, build) {
  const proto = { name: `graph${nextName++}`, node: [], initializer: [] };
  const constants = new Map();
  const nameOf = (operand) => {
    if (typeof operand === 'string') return operand;
    if (!constants.has(operand)) {
      constants.set(operand, `constant${nextName++}`);
      proto.initializer.push(tensorProto(operand, constants.get(operand)));
    }
    return constants.get(operand);
  };
  const addNode = (opType, ...args) => {
    const hasAttributes = typeof args.at(-1) === 'object' && !args.at(-1).dtype?.length;
    const { outputs, name, domain, ...attributes } = hasAttributes ? args.pop() : {};
    const output = Array.from(
      { length: outputs ?? 1 },
      (_, i) => (i === 0 && name) || `value${nextName++}`,
    );
    proto.node.push({
      opType,
      domain,
      input: args.map(nameOf),
      output,
      attribute: Object.entries(attributes).map(attributeProto),
    });
    return outputs ? output : output[0];
  };
  const g = new Proxy({}, { get: (_, opType) => addNode.bind(null, opType) });
  const result = build(g, ...Object.keys(inputs));
  proto.input = Object.entries(inputs).map(([name, type]) => valueInfo(name, type));
  proto.output = (typeof result === 'string' ? [result] : result).map((output) =>
    typeof output === 'string' ? valueInfo(output, { dtype: 'float32' }) : valueInfo(...output),
  );
  return proto;
}

/** A field that holds a message. onnx-proto does not know all of them. */
function field(number, bytes) {
  return onnx.ModelProto.encode({})
    .uint32(number * 8 + 2)
    .bytes(bytes)
    .finish();
}

const importsOf = (version) => [
  { version },
  { domain: 'com.microsoft', version: 1 },
  { domain: 'local', version: 1 },
];

/** In a function, an attribute that takes the value of the function's own. */
const reference = (refAttrName, type) => ({ refAttrName, type: AttributeType[type] });

/** A function of the domain "local". `attributes` maps names to their defaults, or to null. */
function localFunction(name, input, build, { attributes = {}, opset = 18 } = {}) {
  const { node, output } = graph(Object.fromEntries(input.map((key) => [key, {}])), build);
  const entries = Object.entries(attributes);
  return Buffer.concat([
    onnx.FunctionProto.encode({
      name,
      domain: 'local',
      input,
      node,
      output: output.map((info) => info.name),
      attribute: entries.filter(([, item]) => item === null).map(([key]) => key),
      opsetImport: importsOf(opset),
    }).finish(),
    ...entries
      .filter(([, item]) => item !== null)
      .map((entry) => field(11, onnx.AttributeProto.encode(attributeProto(entry)).finish())),
  ]);
}

/** The bytes of a model. `inputs` maps names to values, or to types whose sizes may be names. */
function model(inputs, build, opset = 18, functions = []) {
  const proto = { irVersion: 9, graph: graph(inputs, build), opsetImport: importsOf(opset) };
  const bytes = onnx.ModelProto.encode(proto).finish();
  return Uint8Array.from(Buffer.concat([bytes, ...functions.map((item) => field(25, item))]));
}

module.exports = { graph, localFunction, model, reference, TYPES };
