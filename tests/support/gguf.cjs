// Writes GGUF files. A model is { metadata, tensors }: tiny-models.cjs has one of each architecture.
// A tensor is { name, type, shape, bytes }, with `type` a key of WEIGHT_FORMATS or a type's number.

const { WEIGHT_FORMATS } = require('./weight-formats.cjs');

const VALUE_TYPES = {
  uint8: [0, Uint8Array],
  int8: [1, Int8Array],
  uint16: [2, Uint16Array],
  int16: [3, Int16Array],
  uint32: [4, Uint32Array],
  int32: [5, Int32Array],
  float32: [6, Float32Array],
  bool: [7, Uint8Array],
  string: [8],
  array: [9],
  uint64: [10, BigUint64Array],
  int64: [11, BigInt64Array],
  float64: [12, Float64Array],
};

/** A metadata value, or an array of them, of a given type. A plain whole number is a uint32. */
const typed = (type, value) => ({ type, value });
const float = (value) => typed('float32', value);

function withType(value) {
  if (value.type) return value;
  const sample = Array.isArray(value) ? (value[0] ?? '') : value;
  if (typeof sample === 'number')
    return Number.isInteger(sample) ? typed('uint32', value) : float(value);
  return typed(typeof sample === 'boolean' ? 'bool' : 'string', value);
}

function encode(type, value) {
  if (type === 'string') return Buffer.concat([size(Buffer.byteLength(value)), Buffer.from(value)]);
  return Buffer.from(
    VALUE_TYPES[type][1].of(type.endsWith('int64') ? BigInt(value) : value).buffer,
  );
}
const size = (value) => encode('uint64', value);
const word = (value) => encode('uint32', value);

function entry([key, plain]) {
  const { type, value } = withType(plain);
  const tag = word(VALUE_TYPES[type][0]);
  const body = Array.isArray(value)
    ? [word(VALUE_TYPES.array[0]), tag, size(value.length), ...value.map((x) => encode(type, x))]
    : [tag, encode(type, value)];
  return Buffer.concat([encode('string', key), ...body]);
}

/**
 * The file, as pieces to write in order, of which the first is the header. Undefined values are left
 * out. A tensor may give a `byteLength` in place of bytes, or a false `offset`.
 */
function ggufPieces({ metadata = {}, tensors = [] }, { version = 3 } = {}) {
  const alignment = metadata['general.alignment'] ?? 32;
  const padding = (length) => Buffer.alloc((alignment - (length % alignment)) % alignment);
  const entries = Object.entries(metadata).filter(([, value]) => value !== undefined);
  const fields = [Buffer.from('GGUF'), word(version), size(tensors.length), size(entries.length)];
  fields.push(...entries.map(entry));
  const data = [];
  let end = 0;
  for (const { name, type, shape, bytes, byteLength = bytes.length, offset = end } of tensors) {
    fields.push(encode('string', name), word(shape.length), ...shape.toReversed().map(size));
    fields.push(word(WEIGHT_FORMATS[type]?.id ?? type), size(offset));
    if (bytes) data.push(bytes, padding(byteLength));
    end += byteLength + padding(byteLength).length;
  }
  const header = Buffer.concat(fields);
  return [Buffer.concat([header, padding(header.length)]), ...data];
}

const gguf = (model, options) => Buffer.concat(ggufPieces(model, options));

/** As llama-gguf-split makes them: only the first shard has the model's metadata. */
function ggufShards({ metadata, tensors }, count, options) {
  const boundary = (index) => Math.floor((index * tensors.length) / count);
  return Array.from({ length: count }, (_, index) => {
    const split = {
      'split.no': typed('uint16', index),
      'split.count': typed('uint16', count),
      'split.tensors.count': typed('int32', tensors.length),
    };
    const own = tensors.slice(boundary(index), boundary(index + 1));
    return gguf({ metadata: { ...(index === 0 && metadata), ...split }, tensors: own }, options);
  });
}

/** `shardName('model', 0, 3)` is model-00001-of-00003.gguf. */
const shardName = (stem, index, count) =>
  `${stem}-${[index + 1, count].map((n) => String(n).padStart(5, '0')).join('-of-')}.gguf`;

module.exports = { float, gguf, ggufPieces, ggufShards, shardName, typed };
