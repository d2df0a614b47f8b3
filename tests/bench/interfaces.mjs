// The same work through each of Fourlane's interfaces, beside onnxruntime-web, on one thread.

import { figure, printHeader, printRow, race, withEntrants } from './race.mjs';
import { record } from './report.mjs';

/** Calls of a few microseconds reach their speed only once the JavaScript is optimised. */
const SCHEDULE = { warmUp: 300, turn: 40, rounds: 5, pause: 5 };

const INTERFACES = {
  'Peer, µs': { name: 'ort' },
  Eager: { name: 'fourlane', way: 'eager' },
  '`compile`': { name: 'fourlane', way: 'compile' },
  '`runSync`': { name: 'fourlane', way: 'runSync' },
  '`run`': { name: 'fourlane', way: 'run' },
  '`fourlane/ort`': { name: 'fourlane/ort' },
  Worker: { name: 'fourlane', way: 'worker' },
};

export function benchmarkInterfaces(host, workloads) {
  const titles = Object.keys(INTERFACES);
  const entrants = Object.values(INTERFACES).map((entrant) => ({ ...entrant, host, threads: 1 }));
  return withEntrants(entrants, async (contestants) => {
    printHeader(`Speed-ups in ${host.name}`, ...titles);
    for (const { name } of workloads) {
      const [peer, ...ours] = await race(contestants, ['prepare', name], SCHEDULE);
      const cells = [figure(peer.time * 1e3), ...ours.map(({ time }) => figure(peer.time / time))];
      printRow(name, ...cells);
      for (const [index, title] of titles.entries())
        record('interfaces', `${name} (${host.label})`, title, cells[index]);
    }
  });
}
