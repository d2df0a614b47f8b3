import type { OpenOptions, Source } from '../io/source.js';
import { classOf, openSource } from '../shared/caller-side.js';

/** One file of a model, which is read in two goes: its header, and later its weights. */
export class Shard {
  /** How many bytes have been read and not given back. */
  position = 0;
  /** Where its server has redirected to, if it has. */
  origin: string | undefined;
  private chunks: AsyncIterator<Uint8Array> | undefined;
  private chunk: Uint8Array = new Uint8Array();
  /** Where in the file `chunk` begins. */
  private chunkStart = 0;

  constructor(
    private readonly source: Source,
    private readonly options: OpenOptions,
  ) {}

  /** Gives undefined at the end. `position` may be moved back within the bytes that were last read. */
  async read(limit: number): Promise<Uint8Array | undefined> {
    if (this.chunks === undefined) {
      const { chunks, origin } = await openSource(this.source, this.options);
      this.chunks = chunks[Symbol.asyncIterator]();
      this.origin = origin;
    }
    while (this.chunkStart + this.chunk.length <= this.position) {
      this.chunkStart += this.chunk.length;
      this.chunk = new Uint8Array();
      const next = await this.chunks.next();
      if (next.done) return undefined;
      this.chunk = next.value;
    }
    const start = this.position - this.chunkStart;
    const bytes = this.chunk.subarray(start, start + limit);
    this.position += bytes.length;
    return bytes;
  }

  /**
   * Lets go of the connection until the next read, if the source can be opened again. Servers drop
   * idle connections, and browsers allow few to one host.
   */
  async pause(): Promise<void> {
    if (classOf(this.source) !== 'Response') await this.close();
  }

  async close(): Promise<void> {
    const { chunks } = this;
    this.chunks = undefined;
    this.chunk = new Uint8Array();
    this.chunkStart = 0;
    await chunks?.return?.();
  }
}
