import { setHostedLocation } from './open.js';

// Relative to the worker's own file.
setHostedLocation(() => './text-worker.cjs');

export * from './index.js';
