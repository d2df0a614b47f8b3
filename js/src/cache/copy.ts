// How one version of a file lies in a store. docs/downloads.md gives the layout; every later release
// must read it.
//
// A file's name in the folder settles its bytes. So writers need no lock, since two of them can only
// write the same thing, and whatever a killed one leaves behind is a valid beginning.

import type { Version } from '../net/http.js';
import type { Store } from '../platform/store.js';

/** Parts do not cross multiples of this, so that writers who start at different places agree. */
const PART_BYTES = 1 << 22;
const RECORD = 'record.json';
/** More than a server takes as a URL and gives as an ETag. */
const RECORD_BYTES = 1 << 17;

interface CopyRecord extends Version {
  /** What the user calls the file, without a query. */
  name: string;
}

interface Part {
  start: number;
  end: number;
}

async function digest(text: string): Promise<string> {
  const hash = await crypto.subtle.digest('SHA-256', new TextEncoder().encode(text));
  const bytes = new Uint8Array(hash, 0, 16);
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, '0')).join('');
}

/** The parts that follow each other from the first byte on. They may overlap. */
function chainOf(files: string[]): Part[] {
  const parts = files
    .flatMap((file) => (/^\d+-\d+$/.test(file) ? [file.split('-').map(Number)] : []))
    .sort((a, b) => a[0] - b[0] || b[1] - a[1]);
  const chain: Part[] = [];
  for (const [start, end] of parts) {
    const reached = chain.at(-1)?.end ?? 0;
    if (start <= reached && end > reached) chain.push({ start, end });
  }
  return chain;
}

/** What a store held of one version of a file, at the moment that it was opened. */
export class Copy {
  /** How many bytes there are, from the first on. */
  readonly stored: number;
  readonly isWhole: boolean;
  private readonly parts: Part[];

  private constructor(
    private readonly store: Store,
    private readonly folder: string,
    readonly record: CopyRecord,
    files: string[],
  ) {
    this.parts = chainOf(files);
    this.stored = this.parts.at(-1)?.end ?? 0;
    this.isWhole = files.includes(`end-${this.stored}`);
  }

  /** Undefined if the folder holds no copy that can be read. */
  static async open(store: Store, folder: string): Promise<Copy | undefined> {
    try {
      const text = new TextDecoder().decode(
        await store.read(folder, RECORD, new Uint8Array(RECORD_BYTES)),
      );
      const record = JSON.parse(text) as CopyRecord;
      if (typeof record.name !== 'string') return undefined;
      return new Copy(store, folder, record, await store.files(folder));
    } catch {
      return undefined;
    }
  }

  /** All the copies of what `url` has held. */
  static async of(store: Store, url: string): Promise<Copy[]> {
    const prefix = `${await digest(url)}-`;
    const folders = (await store.folders()).filter((folder) => folder.startsWith(prefix));
    const copies = await Promise.all(folders.map((folder) => Copy.open(store, folder)));
    return copies.filter((copy) => copy !== undefined);
  }

  static async create(store: Store, url: string, record: CopyRecord): Promise<Copy> {
    // Without a validator, no two downloads are known to hold the same bytes.
    const version = `${record.validator ?? crypto.randomUUID()} ${record.length ?? ''}`;
    const folder = `${await digest(url)}-${await digest(version)}`;
    await store.write(folder, RECORD, new TextEncoder().encode(JSON.stringify(record)));
    return new Copy(store, folder, record, []);
  }

  remove(): Promise<void> {
    return this.store.remove(this.folder);
  }

  /** The stored bytes. They stop early at a part that has gone, or that has the wrong length. */
  async *read(): AsyncIterable<Uint8Array> {
    // One buffer serves every part, since new ones would pile up as garbage.
    const buffer = new Uint8Array(PART_BYTES + 1);
    let position = 0;
    for (const { start, end } of this.parts) {
      const bytes = await this.store
        .read(this.folder, `${start}-${end}`, buffer)
        .catch(() => undefined);
      if (bytes?.length !== end - start) return;
      yield bytes.subarray(position - start);
      position = end;
    }
  }

  /**
   * Passes on the rest of the file, which begins at `position`, and stores what passes, however the
   * reading ends. The `outdated` copies go once this one is whole. The store's failures stay here.
   */
  async *extend(
    position: number,
    chunks: AsyncIterable<Uint8Array> | Uint8Array[],
    outdated: Copy[],
  ): AsyncIterable<Uint8Array> {
    const buffer = new Uint8Array(PART_BYTES);
    const state = { start: position, hasEnded: false, hasFailed: false };
    const write = async (file: string, length: number): Promise<void> => {
      await this.store.write(this.folder, file, buffer.subarray(0, length)).catch(() => {
        state.hasFailed = true;
      });
    };
    const flush = async (): Promise<void> => {
      const { start } = state;
      state.start = position;
      if (position > start && !state.hasFailed)
        await write(`${start}-${position}`, position - start);
    };
    try {
      for await (const chunk of chunks) {
        for (let done = 0; done < chunk.length;) {
          const piece = chunk.subarray(done, done + PART_BYTES - (position % PART_BYTES));
          buffer.set(piece, position - state.start);
          done += piece.length;
          position += piece.length;
          if (position % PART_BYTES === 0) await flush();
        }
        yield chunk;
      }
      state.hasEnded = true;
    } finally {
      await flush();
      // A reader that knows the size stops at the last byte, without asking for the end.
      const isAtEnd = state.hasEnded || position === this.record.length;
      if (isAtEnd && !state.hasFailed) await write(`end-${position}`, 0);
      if (isAtEnd || state.hasFailed) await this.tidy(outdated, state.hasFailed);
    }
  }

  /** A copy that did not fit gives its room back, and outdated ones make room for the next try. */
  private async tidy(outdated: Copy[], hasFailed: boolean): Promise<void> {
    const isWhole = (await Copy.open(this.store, this.folder))?.isWhole === true;
    const others = outdated.filter(({ folder }) => folder !== this.folder);
    if (isWhole) await removeAll(others);
    else if (hasFailed) await removeAll([this, ...others]);
  }
}

/** As far as the store allows. */
export async function removeAll(copies: Copy[]): Promise<void> {
  await Promise.allSettled(copies.map((copy) => copy.remove()));
}
