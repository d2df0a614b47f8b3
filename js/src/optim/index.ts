// fourlane/optim: optimisers, schedules and checkpoints, on the package's public API.

export type { Stateful } from '../training/state.js';
export * from './average.js';
export * from './checkpoint.js';
export * from './clipping.js';
export * from './optimizer.js';
export * from './schedules.js';
