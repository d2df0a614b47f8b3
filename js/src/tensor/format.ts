import { decodeHalf, isHalf } from '../dtype.js';
import { active } from '../runtime/active.js';
import { elementReader } from './read.js';
import type { Tensor } from './tensor.js';

/** A tensor with more elements shows only the ends of each long axis. */
const MAX_ELEMENTS = 1000;
const EDGE_ITEMS = 3;
const LINE_WIDTH = 80;
const SIGNIFICANT_DIGITS = { float16: 4, bfloat16: 3, float32: 6, float64: 10 } as const;

type Shown = string | Shown[];

function textOf(element: number | bigint, { dtype }: Tensor): string {
  if (dtype === 'bool') return String(element !== 0);
  if (!(dtype in SIGNIFICANT_DIGITS)) return String(element);
  const value = isHalf(dtype) ? decodeHalf(Number(element), dtype) : Number(element);
  if (Object.is(value, -0)) return '-0';
  const digits = SIGNIFICANT_DIGITS[dtype as keyof typeof SIGNIFICANT_DIGITS];
  const rounded = Number.isSafeInteger(value) ? value : Number(value.toPrecision(digits));
  return rounded !== 0 && Math.abs(rounded) < 1e-4 ? rounded.toExponential() : String(rounded);
}

function layOut(shown: Shown, width: number, indent: number, axesLeft: number): string {
  if (typeof shown === 'string') return shown === '...' ? shown : shown.padStart(width);
  const items = shown.map((item) => layOut(item, width, indent + 1, axesLeft - 1));
  const lineBreak = `${'\n'.repeat(axesLeft > 2 ? 2 : 1)}${' '.repeat(indent + 1)}`;
  const perLine = axesLeft > 1 ? 1 : Math.max(Math.floor((LINE_WIDTH - indent) / (width + 2)), 1);
  return `[${items.map((item, i) => (i === 0 ? '' : i % perLine === 0 ? `,${lineBreak}` : ', ') + item).join('')}]`;
}

/** The dtype, the shape and the values, laid out as NumPy does. */
export function format(tensor: Tensor): string {
  const { sizes, strides, offset, size } = tensor.layout;
  const title = `Tensor(${tensor.dtype} [${sizes.join()}]${tensor.disposed ? ', disposed' : ''})`;
  if (tensor.disposed || size === 0 || active.isTracing) return title;

  const read = elementReader(tensor);
  let width = 0;
  const collect = (axis: number, at: number): Shown => {
    if (axis === sizes.length) {
      const text = textOf(read(at), tensor);
      width = Math.max(width, text.length);
      return text;
    }
    const length = sizes[axis];
    const items = (first: number, count: number): Shown[] =>
      Array.from({ length: count }, (_, i) => collect(axis + 1, at + (first + i) * strides[axis]));
    if (size <= MAX_ELEMENTS || length <= 2 * EDGE_ITEMS) return items(0, length);
    return [...items(0, EDGE_ITEMS), '...', ...items(length - EDGE_ITEMS, EDGE_ITEMS)];
  };
  const shown = collect(0, offset);
  const values = layOut(shown, width, 0, sizes.length);
  return `${title}${values.includes('\n') ? '\n' : ' '}${values}`;
}
