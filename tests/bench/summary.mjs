// Sums up the tables of models against the targets, a column at a time.

import { geometricMean } from './race.mjs';

/** Work that takes one thread this many milliseconds is large. */
const LARGE_MS = 20;

export const firstCallLimit = (steady) => 2 * steady + 20;

const share = (list, holds) => `${list.filter(holds).length} of ${list.length}`;

/** A map from each row's name to the numbers in its cell. Empty cells are left out. */
function columnOf([titles, ...rows], title) {
  const index = titles.indexOf(title);
  const filled = rows.filter((row) => row[index]);
  return new Map(filled.map((row) => [row[0], row[index].match(/[\d.]+/g).map(Number)]));
}

function summariseThreads(times, alone) {
  const pairs = [...times].filter(([name]) => alone.has(name));
  const gainsOf = (isLarge) =>
    pairs
      .filter(([name]) => alone.get(name)[0] >= LARGE_MS === isLarge)
      .map(([name, [time]]) => alone.get(name)[0] / time);
  const [large, small] = [gainsOf(true), gainsOf(false)];
  return {
    ...(large.length > 0 && {
      'Threads on large work, geometric mean': geometricMean(large).toFixed(2),
      'Threads give large work 1.8x': share(large, (gain) => gain >= 1.8),
    }),
    ...(small.length > 0 && { 'Threads on small work, the worst': Math.min(...small).toFixed(2) }),
  };
}

/** Takes the tables of speed-ups and of times, each as its titles and then its rows. */
export function summarise(gainTable, timeTable) {
  return timeTable[0].slice(1).flatMap((column) => {
    const gains = [...columnOf(gainTable, column).values()].flat();
    const times = columnOf(timeTable, column);
    const firsts = [...times.values()].map(([steady, first]) => first / firstCallLimit(steady));
    const single = column.replace(/\d+$/, '1');
    return Object.entries({
      'Speed-up, geometric mean': geometricMean(gains).toFixed(2),
      'Speed-up, the worst': Math.min(...gains).toFixed(2),
      'Speed-ups of 1.3x or more': share(gains, (gain) => gain >= 1.3),
      'First calls within their limit': share(firsts, (first) => first <= 1),
      'First call over its limit, the worst': Math.max(...firsts).toFixed(2),
      ...(column !== single && summariseThreads(times, columnOf(timeTable, single))),
    }).map(([row, text]) => ({ table: 'summary', row, column, text }));
  });
}
