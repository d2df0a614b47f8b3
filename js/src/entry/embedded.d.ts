/** What the build puts inside `fourlane/inline`. */
declare module 'embedded' {
  export const wasm: Uint8Array;
  export const glues: Partial<Record<string, import('../runtime/native.js').Glue>>;
}
