/**
 * Optimisers, schedules and checkpoints, on the package's public API.
 * @module fourlane/optim
 */

export type { Stateful } from '../training/state.js';
export * from './algorithms.js';
export * from './average.js';
export * from './checkpoint.js';
export * from './clipping.js';
export { Optimizer, type OptimizerOptions } from './optimizer.js';
export * from './schedules.js';
