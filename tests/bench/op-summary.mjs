// Sums up a suite of single ops for docs/performance.md.

import { geometricMean, ratio } from './race.mjs';
import { record, recordGain, recordParagraph } from './report.mjs';

const wrapped = (text) => text.replace(/(.{1,110})(?: |$)/g, '$1\n').trimEnd();

/** Each result is { op, size, gain }. The list of losses is that of the last host to run. */
export function recordSuite(table, host, results, floor) {
  const recordText = (row, text) => record(table, row, `${host.label}, 1`, text);
  const gainsOf = (list) => list.map(({ gain }) => gain);
  recordText('Cases', String(results.length));
  recordGain(table, 'Geometric mean', host, 1, geometricMean(gainsOf(results)));
  for (const size of new Set(results.map((result) => result.size))) {
    const gains = gainsOf(results.filter((result) => result.size === size));
    recordGain(table, `Geometric mean, ${size}`, host, 1, geometricMean(gains));
  }
  const losses = results.filter(({ gain }) => gain < floor).toSorted((a, b) => a.gain - b.gain);
  recordText(`Cases under ${floor}x`, String(losses.length));
  const named = [...new Set(losses.map(({ op }) => op))].map((op) => {
    const [worst, ...others] = losses.filter((loss) => loss.op === op);
    const rest = others.length > 0 ? `, and ${others.length} more` : '';
    return `${op} (${ratio(worst.gain)} ${worst.size}${rest})`;
  });
  recordParagraph(
    `${table}, losses`,
    wrapped(`Under ${floor}x in ${host.label}, the worst first: ${named.join(', ') || 'none'}.`),
  );
}
