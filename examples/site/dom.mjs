/**
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} type
 */
export function find(selector, type) {
  const element = document.querySelector(selector);
  if (!(element instanceof type)) throw new Error(`${selector} is not a ${type.name}`);
  return element;
}

/**
 * Strings among the children become text, never markup.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function create(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/**
 * A row of a ranking.
 * @param {string} label
 * @param {number} share How much of the row's bar is filled, from 0 to 1.
 * @param {string} figure
 */
export function rankedRow(label, share, figure) {
  const bar = create('span', { className: 'bar' });
  bar.style.width = `${100 * Math.max(share, 0)}%`;
  return create('li', {}, create('span', {}, label), create('b', {}, figure), bar);
}
