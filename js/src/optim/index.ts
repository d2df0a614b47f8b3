/**
 * Optimisers, schedules and checkpoints, on the package's public API.
 * @module fourlane/optim
 */

export type { Stateful } from '../training/state.js';
export * from './average.js';
export * from './checkpoint.js';
export * from './clipping.js';
export * from './optimizer.js';
export * from './schedules.js';
