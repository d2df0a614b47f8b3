export * from './elementwise.js';
export * from './network.js';
export * from './reduction.js';
export * from './shaping.js';
