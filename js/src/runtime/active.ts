/** Which transforms are running on this thread. */
export const active = { gradients: 0, isTracing: false };
