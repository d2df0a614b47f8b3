/** @import * as Ort from 'fourlane/ort' */

/** @typedef {Record<string, Pick<Ort.Tensor, 'type' | 'dims' | 'data'>>} Values */

/** One engine in its worker. `fourlane/ort` has onnxruntime-web's API, so this drives either. */
export class Contestant {
  #ort;
  #describe;
  /** @type {Ort.InferenceSession | undefined} */
  #session;

  /**
   * @param {Pick<typeof Ort, 'env' | 'InferenceSession' | 'Tensor'>} ort
   * @param {() => { edition: string, threads: number }} describe Says what really started.
   */
  constructor(ort, describe) {
    this.#ort = ort;
    this.#describe = describe;
  }

  /**
   * @param {Uint8Array} model
   * @param {number} threads
   */
  async load(model, threads) {
    const start = performance.now();
    this.#ort.env.wasm.numThreads = threads;
    this.#session = await this.#ort.InferenceSession.create(model);
    const time = performance.now() - start;
    return { time, inputs: this.#session.inputMetadata, ...this.#describe() };
  }

  /**
   * Runs the model at least once, and until `duration` has passed. Times are in milliseconds.
   * @param {Values} inputs
   * @param {number} duration
   */
  async run(inputs, duration) {
    const session = /** @type {Ort.InferenceSession} */ (this.#session);
    const feeds = Object.fromEntries(
      Object.entries(inputs).map(([name, { type, data, dims }]) => [
        name,
        new this.#ort.Tensor(type, data, dims),
      ]),
    );
    const end = performance.now() + duration;
    const times = [];
    let outputs;
    do {
      const start = performance.now();
      outputs = await session.run(feeds);
      times.push(performance.now() - start);
    } while (performance.now() < end);

    /** @type {Values} */
    const values = {};
    for (const [name, { type, dims, data }] of Object.entries(outputs))
      values[name] = { type, dims, data };
    return { times, outputs: values };
  }
}
