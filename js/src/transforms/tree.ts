// Tensors nested in arrays, plain objects and maps.

import { invalid } from '../errors.js';
import { classOf } from '../kinds.js';
import { Tensor } from '../tensor/tensor.js';

const MAX_DEPTH = 100;

/** Also holds for an object from another realm. */
export function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (typeof value !== 'object' || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

/** A copy of the nesting, with `transform` applied to all that is not an array, plain object or map. */
export function mapLeaves(
  tree: unknown,
  transform: (leaf: unknown) => unknown,
  depth = 0,
): unknown {
  if (tree instanceof Tensor) return transform(tree);
  if (depth > MAX_DEPTH)
    throw invalid('a nesting of tensors', `it has a cycle, or more than ${MAX_DEPTH} levels`);
  const mapEntry = ([key, item]: [unknown, unknown]): [unknown, unknown] => [
    key,
    mapLeaves(item, transform, depth + 1),
  ];
  if (Array.isArray(tree)) return tree.map((item) => mapLeaves(item, transform, depth + 1));
  if (isPlainObject(tree)) return Object.fromEntries(Object.entries(tree).map(mapEntry));
  return classOf(tree) === 'Map'
    ? new Map([...(tree as Map<unknown, unknown>)].map(mapEntry))
    : transform(tree);
}

/** The tensors within arrays, plain objects and maps, in order. */
export function tensorsOf(tree: unknown): Tensor[] {
  const tensors: Tensor[] = [];
  mapLeaves(tree, (leaf) => leaf instanceof Tensor && tensors.push(leaf));
  return tensors;
}

/** The same nesting with each tensor transformed. `index` counts them in the order of `tensorsOf`. */
export function mapTensors<Tree>(
  tree: Tree,
  transform: (tensor: Tensor, index: number) => Tensor,
): Tree {
  let index = 0;
  return mapLeaves(tree, (leaf) =>
    leaf instanceof Tensor ? transform(leaf, index++) : leaf,
  ) as Tree;
}
