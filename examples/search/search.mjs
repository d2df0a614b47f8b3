// Semantic search with all-MiniLM-L6-v2. The command and the page share this file.

import { Tokenizer } from '@huggingface/tokenizers';
import * as fl from 'fourlane';

import { loadJson } from '../common/loading.mjs';

const FOLDER = 'hf:Xenova/all-MiniLM-L6-v2';
/** The model has 512 positions, and was trained on no more than this. */
const MAX_TOKENS = 256;
const BATCH_SIZE = 16;

export class Embedder {
  /**
   * @param {fl.Model} model
   * @param {unknown} tokenizerJson
   * @param {unknown} tokenizerConfig
   */
  constructor(model, tokenizerJson, tokenizerConfig) {
    this.model = model;
    this.tokenizer = new Tokenizer(
      /** @type {object} */ (tokenizerJson),
      /** @type {object} */ (tokenizerConfig),
    );
  }

  /**
   * One unit vector per text, in a [texts, 384] tensor.
   * @param {string[]} texts
   * @param {AbortSignal} [signal]
   */
  async embed(texts, signal) {
    // Texts of like length share a batch, so that little of it is padding.
    const sorted = texts
      .map((text, index) => ({ index, ids: this.tokenize(text) }))
      .sort((a, b) => a.ids.length - b.ids.length);
    /** @type {fl.Tensor[]} */
    const batches = [];
    for (let start = 0; start < sorted.length; start += BATCH_SIZE) {
      const rows = sorted.slice(start, start + BATCH_SIZE).map(({ ids }) => ids);
      batches.push(await this.embedBatch(rows, signal));
    }
    const places = texts.map(() => 0);
    sorted.forEach(({ index }, place) => (places[index] = place));
    const embeddings = fl.scope(() => fl.concat(batches).take(places));
    fl.dispose(batches);
    return embeddings;
  }

  /**
   * Ranks lines by how close they are in meaning to the query.
   * @param {string} query
   * @param {string[]} lines
   * @param {fl.Tensor} embeddings What `embed` gave for the lines.
   */
  async search(query, lines, embeddings) {
    const target = await this.embed([query]);
    const scores = fl.scope(() => embeddings.matmul(target.squeeze(0)).data());
    target.dispose();
    return lines
      .map((line, index) => ({ line, score: Number(scores[index]) }))
      .sort((a, b) => b.score - a.score);
  }

  /**
   * A long text is cut, but keeps its closing token.
   * @param {string} text
   */
  tokenize(text) {
    const { ids } = this.tokenizer.encode(text);
    return ids.length > MAX_TOKENS ? [...ids.slice(0, MAX_TOKENS - 1), ...ids.slice(-1)] : ids;
  }

  /**
   * @param {number[][]} rows Token ids, the longest row last.
   * @param {AbortSignal} [signal]
   */
  async embedBatch(rows, signal) {
    const longest = rows[rows.length - 1];
    /** @param {(row: number[], position: number) => number} valueAt */
    const padded = (valueAt) =>
      fl.tensor(
        rows.map((row) => longest.map((_, position) => valueAt(row, position))),
        { dtype: 'int64' },
      );
    const inputs = {
      input_ids: padded((row, position) => row.at(position) ?? 0),
      attention_mask: padded((row, position) => (position < row.length ? 1 : 0)),
      token_type_ids: padded(() => 0),
    };
    const { last_hidden_state: tokens } = await this.model.run(inputs, { signal });
    const embeddings = fl.scope(() => {
      const sums = inputs.attention_mask.cast('float32').unsqueeze(1).matmul(tokens).squeeze(1);
      return sums.div(sums.mul(sums).sum(1, { keepdims: true }).sqrt());
    });
    fl.dispose(inputs, tokens);
    return embeddings;
  }
}

/** @param {Pick<fl.LoadOptions, 'onProgress' | 'signal'>} options */
export async function loadEmbedder({ onProgress, signal }) {
  // On a page the model runs in a worker. `init` starts the page's own engine, for the ops around it.
  const [tokenizerJson, tokenizerConfig] = await Promise.all([
    loadJson(`${FOLDER}/tokenizer.json`, signal),
    loadJson(`${FOLDER}/tokenizer_config.json`, signal),
    fl.init(),
  ]);
  const model = await fl.loadModel(`${FOLDER}/onnx/model.onnx`, { onProgress, signal });
  return new Embedder(model, tokenizerJson, tokenizerConfig);
}

/**
 * The lines of a text that are not blank.
 * @param {string} text
 */
export function linesOf(text) {
  return text
    .split('\n')
    .map((line) => line.trim())
    .filter((line) => line !== '');
}
