import { gelu, internals, scope, type Tensor } from 'fourlane';

import { Dropout, Linear } from './layers.js';
import { Module } from './module.js';
import { LayerNorm } from './norms.js';

const { invalid } = internals;

/** Options of `MultiHeadAttention`. */
export interface AttentionLayerOptions {
  /** A position sees none that come after it. */
  causal?: boolean;
  /** Applies rotary embedding to the queries and keys. */
  rotary?: boolean;
  /** Whether the projections have a bias. The default is true. */
  bias?: boolean;
}

/** What attention takes besides the queries' sequence. */
export interface AttentionInputs {
  /** Where keys and values come from, if not from the queries' own sequence. */
  context?: Tensor;
  /** bool, broadcast to `[batch, heads, queries, keys]`. A query sees the keys where it is true. */
  mask?: Tensor;
}

/** On `[batch, positions, width]`. */
export class MultiHeadAttention extends Module {
  readonly query: Linear;
  readonly key: Linear;
  readonly value: Linear;
  readonly output: Linear;

  constructor(
    width: number,
    readonly heads: number,
    readonly options: AttentionLayerOptions = {},
  ) {
    super();
    if (width % heads !== 0)
      throw invalid('MultiHeadAttention', `a width of ${width} has no ${heads} equal heads`);
    this.query = new Linear(width, width, options);
    this.key = new Linear(width, width, options);
    this.value = new Linear(width, width, options);
    this.output = new Linear(width, width, options);
  }

  /** Gives the shape of `x`. */
  forward(x: Tensor, { context = x, mask }: AttentionInputs = {}): Tensor {
    const { causal, rotary = false } = this.options;
    const inHeads = (projection: Linear, source: Tensor, turns: boolean): Tensor => {
      const width = projection.weight.shape[0] / this.heads;
      const heads = projection
        .forward(source)
        .reshape([...source.shape.slice(0, -1), this.heads, width])
        .swapAxes(-2, -3);
      return turns ? heads.rotary() : heads;
    };
    return scope(() => {
      const mixed = inHeads(this.query, x, rotary).attention(
        inHeads(this.key, context, rotary),
        inHeads(this.value, context, false),
        { causal, mask },
      );
      return this.output.forward(mixed.swapAxes(-2, -3).flatten(-2));
    });
  }
}

/** Options of `TransformerBlock`. */
export interface TransformerBlockOptions extends AttentionLayerOptions {
  /** The width of the feed-forward layer. The default is four times the block's. */
  hidden?: number;
  /** The default is GELU. */
  activation?: (x: Tensor) => Tensor;
  /** The rate for what each half adds to the residual. The default is 0. */
  dropout?: number;
}

/** Self-attention, then a feed-forward layer, each after a layer norm and with a residual. */
export class TransformerBlock extends Module {
  readonly attentionNorm: LayerNorm;
  readonly attention: MultiHeadAttention;
  readonly feedForwardNorm: LayerNorm;
  readonly up: Linear;
  readonly down: Linear;
  readonly dropout: Dropout;
  /** Comes between `up` and `down`. */
  readonly activation: (x: Tensor) => Tensor;

  constructor(width: number, heads: number, options: TransformerBlockOptions = {}) {
    super();
    const { hidden = 4 * width, activation = gelu, dropout = 0 } = options;
    this.attentionNorm = new LayerNorm(width);
    this.attention = new MultiHeadAttention(width, heads, options);
    this.feedForwardNorm = new LayerNorm(width);
    this.up = new Linear(width, hidden, options);
    this.down = new Linear(hidden, width, options);
    this.dropout = new Dropout(dropout);
    this.activation = activation;
  }

  /** Takes and gives `[batch, positions, width]`. */
  forward(x: Tensor, { mask }: Pick<AttentionInputs, 'mask'> = {}): Tensor {
    return scope(() => {
      const y = x.add(
        this.dropout.forward(this.attention.forward(this.attentionNorm.forward(x), { mask })),
      );
      const hidden = this.activation(this.up.forward(this.feedForwardNorm.forward(y)));
      return y.add(this.dropout.forward(this.down.forward(hidden)));
    });
  }
}
