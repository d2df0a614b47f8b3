import { classOf } from '../kinds.js';
import { Tensor } from './tensor.js';

function entriesOf(holder: object): Iterable<[unknown, unknown]> {
  if (Array.isArray(holder)) return holder.entries();
  const kind = classOf(holder);
  if (kind === 'Map') return holder as Map<unknown, unknown>;
  return kind === 'Set' ? [...(holder as Set<unknown>)].entries() : Object.entries(holder);
}

/**
 * Calls `visit` on `root` and on all that it holds in properties, arrays, maps and sets, with paths
 * such as `blocks.0.weight`. It goes on into whatever `visit` returns. A tensor is visited in each
 * of its places, and any other object only in its first.
 */
export function walk(root: unknown, visit: (value: unknown, path: string) => unknown): void {
  const seen = new Set<unknown>();
  const step = (value: unknown, path: string): void => {
    if (seen.has(value)) return;
    const inside = visit(value, path);
    if (typeof inside !== 'object' || inside === null) return;
    if (inside instanceof Tensor || ArrayBuffer.isView(inside)) return;
    seen.add(value);
    const prefix = path === '' ? '' : `${path}.`;
    for (const [key, item] of entriesOf(inside)) step(item, prefix + String(key));
  };
  step(root, '');
}

export function forEachTensor(root: unknown, visit: (tensor: Tensor) => void): void {
  if (root instanceof Tensor) {
    visit(root);
    return;
  }
  walk(root, (value) => {
    if (value instanceof Tensor) visit(value);
    return value;
  });
}
