/** How far a load has come. */
export interface Progress {
  /** Bytes so far. */
  loaded: number;
  /** Absent if the size is not known. */
  total?: number;
}

/** A total that has been passed counted compressed bytes. */
export function progressOf(loaded: number, total: number | undefined): Progress {
  return { loaded, total: total !== undefined && loaded <= total ? total : undefined };
}

export interface ProgressOptions {
  /** Is called as the bytes arrive. */
  onProgress?: (progress: Progress) => void;
}
