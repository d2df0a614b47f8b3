export type Build = 'simd128' | 'relaxed';

export interface InitOptions {
  /** How many threads work on a call. The default is the host's cores, up to 8. */
  threads?: number;
  /** The default is `relaxed` where the host has relaxed SIMD. */
  build?: Build;
}

export interface RuntimeInfo {
  build: Build;
  threads: number;
  /** Why there are that many threads. */
  threadsReason: string;
}
