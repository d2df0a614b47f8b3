// The ops that are also methods.

export * from './arranging.js';
export * from './elementwise.js';
export * from './fourier.js';
export * from './in-place.js';
export * from './indexing.js';
export * from './layers.js';
export * from './losses.js';
export * from './reduction.js';
export * from './sampling.js';
export * from './shaping.js';
export * from './windows.js';
