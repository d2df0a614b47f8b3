/** The version of the layout in cache/copy.ts. Each version has a place of its own in a store. */
export const FORMAT = 'v1';

/** Folders of small files, which other processes or tabs may change at any moment. */
export interface Store {
  folders(): Promise<string[]>;
  files(folder: string): Promise<string[]>;
  /** Gives the part of `buffer` that it has filled. A file that does not fit is cut off, or fails. */
  read(folder: string, file: string, buffer: Uint8Array): Promise<Uint8Array>;
  /** Writes the file whole or not at all, and makes the folder if it is missing. */
  write(folder: string, file: string, bytes: Uint8Array<ArrayBuffer>): Promise<void>;
  remove(folder: string): Promise<void>;
}
