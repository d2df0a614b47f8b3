const { figures } = require('../support/examples.cjs');
const { statusOf, useSite } = require('../support/site.cjs');

// Strokes through points of a unit square.
const SEVEN = [
  [0.1, 0],
  [0.9, 0],
  [0.4, 1],
];
const ZERO = Array.from({ length: 17 }, (_, i) => [
  0.5 + 0.35 * Math.sin((i * Math.PI) / 8),
  0.5 - 0.5 * Math.cos((i * Math.PI) / 8),
]);

describe('the digits page', () => {
  const site = useSite();
  let page;
  beforeAll(async () => {
    page = await site.open('digits/', { viewport: { width: 360, height: 740 }, hasTouch: true });
  });

  const plotted = () => page.$eval('polyline', ({ points }) => Array.from(points, ({ y }) => y));

  /** Places a stroke in a square that has `size` of the pad's side, `margin` from its corner. */
  async function onPad(stroke, margin, size) {
    const { x, y, width } = await page.locator('#pad').boundingBox();
    return stroke.map(([u, v]) => ({
      x: x + width * (margin + size * u),
      y: y + width * (margin + size * v),
    }));
  }

  async function drawWithMouse([first, ...rest]) {
    await page.mouse.move(first.x, first.y);
    await page.mouse.down();
    for (const { x, y } of rest) await page.mouse.move(x, y);
    await page.mouse.up();
  }

  async function drawWithFinger(points) {
    const session = await page.context().newCDPSession(page);
    const touch = (type, touchPoints) =>
      session.send('Input.dispatchTouchEvent', { type, touchPoints });
    for (const [i, point] of points.entries()) await touch(i ? 'touchMove' : 'touchStart', [point]);
    await touch('touchEnd', []);
  }

  test('plots the loss, and reads a drawing, while it trains', async () => {
    await page.getByText(/^Step/).waitFor();
    await drawWithMouse(await onPad(SEVEN, 0.2, 0.6));
    expect(await page.textContent('output')).toMatch(/^\d$/);
    expect((await plotted()).length).toBeGreaterThan(0);
    expect(await page.textContent('[role=status]')).toBe('Training…');
  });

  test('reaches 98% on the held-out digits', async () => {
    page.setDefaultTimeout(170_000);
    expect(
      figures(await statusOf(page, /^Accuracy/), /([\d.]+)% of 10000/g)[0],
    ).toBeGreaterThanOrEqual(98);
    const depths = await plotted();
    expect(depths.at(-1)).toBeGreaterThan(depths[0] + 0.3);
  });

  test.each([
    ['a large 0 from a mouse', drawWithMouse, [ZERO, 0.1, 0.8], '0'],
    ['a small 7 in a corner from a mouse', drawWithMouse, [SEVEN, 0.55, 0.38], '7'],
    ['a 7 from a finger', drawWithFinger, [SEVEN, 0.1, 0.8], '7'],
    ['a small 0 in a corner from a finger', drawWithFinger, [ZERO, 0.05, 0.4], '0'],
  ])('reads %s', async (_, draw, placement, digit) => {
    await page.click('#clear');
    expect(await page.textContent('output')).toBe('');
    await draw(await onPad(...placement));
    expect(await page.textContent('output')).toBe(digit);
  });
});
