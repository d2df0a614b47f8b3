/** Which transforms are running on this thread. */
export const active = { gradients: 0, isTracing: false };

export function isTransforming(): boolean {
  return active.isTracing || active.gradients > 0;
}
