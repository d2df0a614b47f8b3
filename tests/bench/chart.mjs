// A bar chart of speed-ups, as SVG. The scale is logarithmic, so a loss points the other way.

const [WIDTH, LINE, LABELS, ORIGIN, PER_DOUBLING] = [760, 18, 250, 340, 75];

const xOf = (gain) => Math.round(ORIGIN + PER_DOUBLING * Math.log2(gain));
const text = (x, y, content, attributes = '') =>
  `<text x="${x}" y="${y}" ${attributes}>${content.replace(/[&<]/g, (c) => `&#${c.charCodeAt(0)};`)}</text>`;

function bar({ name, gain }, y) {
  const [from, to] = [ORIGIN, xOf(gain)].sort((a, b) => a - b);
  const colour = gain < 1 ? '#c2410c' : '#2563eb';
  return [
    text(LABELS, y, name, 'text-anchor="end"'),
    `<rect x="${from}" y="${y - 11}" width="${to - from}" height="13" fill="${colour}"/>`,
    text(to + 6, y, `${gain}x`),
  ].join('');
}

/** Each group is { title, bars }, and each bar { name, gain }. */
export function chart(groups) {
  const lines = groups.flatMap(({ title, bars }) => [
    () => '',
    (y) => text(12, y, title, 'font-weight="bold"'),
    ...bars.toSorted((a, b) => b.gain - a.gain).map((item) => (y) => bar(item, y)),
  ]);
  const height = (lines.length + 1) * LINE;
  const grid = [1, 2, 4, 8, 16, 32].map(
    (gain) =>
      `<path d="M${xOf(gain)} 20V${height}" stroke="${gain === 1 ? '#666' : '#ddd'}"/>${text(xOf(gain), 14, `${gain}x`, 'text-anchor="middle"')}`,
  );
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${height}" font-family="sans-serif" font-size="12">`,
    '<rect width="100%" height="100%" fill="#fff"/>',
    ...grid,
    ...lines.map((draw, index) => draw((index + 1) * LINE)).filter(Boolean),
    '</svg>\n',
  ].join('\n');
}
