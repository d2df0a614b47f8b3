import { FourlaneError, invalid } from '../errors.js';
import { classOf, toBytes } from '../kinds.js';
import { fromBytes } from '../tensor/create.js';
import { op } from '../tensor/dispatch.js';
import { through } from '../tensor/temporaries.js';
import type { Tensor } from '../tensor/tensor.js';
import { allowUsing } from '../using.js';
import { shapeOf } from './arguments.js';

/** In the engine's order. */
const FORMATS = [
  'q4_0',
  'q4_1',
  'q5_0',
  'q5_1',
  'q8_0',
  'q2_k',
  'q3_k',
  'q4_k',
  'q5_k',
  'q6_k',
  'iq4_nl',
  'iq4_xs',
] as const;

/** GGUF's block formats. */
export type BlockFormat = (typeof FORMATS)[number];

function attributesOf(user: string, format: BlockFormat, shape: readonly number[]): number[] {
  if (!FORMATS.includes(format))
    throw new FourlaneError(
      'unsupported',
      `${user}: the format ${format} is not one of ${FORMATS.join(', ')}`,
    );
  if (classOf(shape) !== 'Array' || shape.length !== 2)
    throw new FourlaneError(
      'shape_mismatch',
      `${user}: expected [outputs, inputs], not [${String(shape)}]`,
    );
  return [FORMATS.indexOf(format), ...shape];
}

export interface QuantizedMatrix extends Disposable {}

/** A weight `[outputs, inputs]` that stays compressed. `scope` and `dispose` treat it as a tensor. */
export class QuantizedMatrix {
  /** @internal */
  constructor(
    /** @internal */
    readonly panels: Tensor,
    readonly format: BlockFormat,
    readonly shape: readonly number[],
  ) {}

  /** Takes a tensor's bytes as a GGUF file stores them. */
  static fromBytes(
    bytes: ArrayBufferLike | ArrayBufferView,
    format: BlockFormat,
    shape: readonly number[],
  ): QuantizedMatrix {
    const attributes = attributesOf('fromBytes', format, shape);
    const stored = toBytes(bytes);
    if (stored === undefined) throw invalid('fromBytes', `expected bytes, not ${classOf(bytes)}`);
    const blocks = fromBytes('uint8', [stored.length], stored, false);
    return through(
      blocks,
      () => new QuantizedMatrix(op('fromBytes').apply([blocks], attributes), format, [...shape]),
    );
  }

  /** The float32 values that it stands for. */
  dequantize(): Tensor {
    return op('dequantizeMatrix').apply(
      [this.panels],
      attributesOf('dequantize', this.format, this.shape),
    );
  }

  /** Frees the weights. */
  dispose(): void {
    this.panels.dispose();
  }
}

allowUsing(QuantizedMatrix.prototype);

/** Compresses a weight `[outputs, inputs]`, whose inputs are a multiple of 32, as llama.cpp does. */
export function quantize(weight: Tensor, format: 'q4_0' | 'q8_0'): QuantizedMatrix {
  const shape = shapeOf('quantize', weight);
  return new QuantizedMatrix(
    op('quantizeMatrix').apply([weight], attributesOf('quantize', format, shape)),
    format,
    [...shape],
  );
}

/** `x` times the transpose of the matrix, in float32. Each 32 values of `x` are first rounded to 8 bits. */
export function quantizedLinear(x: Tensor, matrix: QuantizedMatrix): Tensor {
  if (!(matrix instanceof QuantizedMatrix))
    throw invalid('quantizedLinear', `expected a QuantizedMatrix, not ${classOf(matrix)}`);
  return op('quantizedLinear').apply(
    [x, matrix.panels],
    attributesOf('quantizedLinear', matrix.format, matrix.shape),
  );
}
