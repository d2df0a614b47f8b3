const { seeded } = require('../support/values.cjs');

/** Every choice of one case, which its seed repeats. */
function diceFor(seed) {
  const next = seeded(seed);
  // Neighbouring seeds start alike.
  for (let i = 0; i < 8; i++) next();
  const int = (low, high) => low + Math.floor(next() * (high - low + 1));
  return {
    /** Both ends are included. */
    int,
    real: (low, high) => low + next() * (high - low),
    chance: (odds) => next() < odds,
    pick: (...items) => items[int(0, items.length - 1)],
    shuffled: (items) =>
      items
        .map((item) => [next(), item])
        .sort(([a], [b]) => a - b)
        .map(([, item]) => item),
  };
}

/** A loop is many times faster than `Array.from`, and the references spend their time here. */
function range(length) {
  const numbers = [];
  for (let i = 0; i < length; i++) numbers.push(i);
  return numbers;
}

/** A size may also be a name, which stands for one that varies. */
function broadcast(...shapes) {
  const rank = Math.max(...shapes.map(({ length }) => length));
  return range(rank).map((axis) =>
    shapes.reduce((size, shape) => (size === 1 ? (shape.at(axis - rank) ?? 1) : size), 1),
  );
}

const broadcastsTo = (shape, whole) =>
  shape.length <= whole.length &&
  shape.every((size, axis) => size === 1 || size === whole.at(axis - shape.length));

/** A shape that broadcasts to `shape`. */
const partOf = (dice, shape) =>
  dice.chance(0.5)
    ? shape
    : shape.slice(dice.int(0, shape.length)).map((size) => (dice.chance(0.3) ? 1 : size));

module.exports = { broadcast, broadcastsTo, diceFor, partOf, range };
