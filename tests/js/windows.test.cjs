// Convolution, pooling and resizing, and their gradients, on random shapes and views, against loops.

const fc = require('fast-check');

const { arrangement, check, expectClose, operand } = require('../support/arbitrary.cjs');
const fl = require('../support/fourlane.cjs');
const { sizeOf } = require('../support/values.cjs');

const float = fc.constantFrom('float32', 'float32', 'float64');
const oneOf = fc.constantFrom;
const pair = (item) => fc.tuple(item, item);
const extent = oneOf(1, 2, 3, 5, 8, 9, 16, 17, 28, 41);
const layouts = fc.tuple(arrangement, arrangement, arrangement);
const geometry = fc.record({
  image: pair(extent),
  size: pair(oneOf(1, 2, 3, 3, 5)),
  stride: pair(oneOf(1, 1, 1, 2, 2, 3)),
  dilation: pair(oneOf(1, 1, 1, 2, 4)),
  padding: pair(pair(oneOf(0, 0, 1, 1, 2, 6))),
});

/** The sizes of the result, and for each of its positions the [tap, pixel] pairs inside the image. */
function windowsOf({ image, size, stride, dilation, padding }) {
  const sizes = image.map((length, a) => {
    const room = length + padding[a][0] + padding[a][1] - dilation[a] * (size[a] - 1) - 1;
    fc.pre(room >= 0);
    return Math.floor(room / stride[a]) + 1;
  });
  const windows = Array.from({ length: sizeOf(sizes) }, (_, position) =>
    Array.from({ length: sizeOf(size) }, (_, tap) => {
      const y =
        Math.floor(position / sizes[1]) * stride[0] +
        Math.floor(tap / size[1]) * dilation[0] -
        padding[0][0];
      const x = (position % sizes[1]) * stride[1] + (tap % size[1]) * dilation[1] - padding[1][0];
      return y >= 0 && y < image[0] && x >= 0 && x < image[1] && [tap, y * image[1] + x];
    }).filter(Boolean),
  );
  return [sizes, windows];
}

const zeros = (shape) => new Float64Array(sizeOf(shape));
const pullBack = (f, inputs, cotangent) =>
  fl.grad((list) =>
    f(...list)
      .mul(cotangent.tensor)
      .sum(),
  )(inputs.map(({ tensor }) => tensor));

test('convolution, its gradients and its transpose', () => {
  const channels = oneOf(1, 1, 2, 3, 7, 17, 33);
  const sizes = fc.tuple(oneOf(1, 2, 3), oneOf(1, 1, 2, 5), channels, channels);
  check(
    [geometry, sizes, float, layouts],
    (g, [batch, groups, inputs, outputs], dtype, [p, q, r]) => {
      const [result, windows] = windowsOf(g);
      const [pixels, taps] = [sizeOf(g.image), sizeOf(g.size)];
      fc.pre(batch * groups * inputs * outputs * windows.length * taps < 4e6);
      const x = operand([batch, groups * inputs, ...g.image], dtype, p);
      const w = operand([groups * outputs, inputs, ...g.size], dtype, q);
      const dy = operand([batch, groups * outputs, ...result], dtype, r);
      const [xs, ws, dys] = [x.elements(), w.elements(), dy.elements()];
      const [y, dx, dw] = [zeros(dy.shape), zeros(x.shape), zeros(w.shape)];
      for (let to = 0; to < y.length; to++) {
        const plane = Math.floor(to / windows.length);
        for (let c = 0; c < inputs; c++) {
          const from = (Math.floor(plane / outputs) * inputs + c) * pixels;
          const filter = ((plane % (groups * outputs)) * inputs + c) * taps;
          for (const [tap, pixel] of windows[to % windows.length]) {
            y[to] += xs[from + pixel] * ws[filter + tap];
            dx[from + pixel] += dys[to] * ws[filter + tap];
            dw[filter + tap] += dys[to] * xs[from + pixel];
          }
        }
      }
      const options = { stride: g.stride, dilation: g.dilation, padding: g.padding, groups };
      const convolve = (input, weight) => input.conv2d(weight, options);
      expectClose(convolve(x.tensor, w.tensor), y);
      pullBack(convolve, [x, w], dy).forEach((gradient, i) => expectClose(gradient, [dx, dw][i]));
      const outputPadding = g.image.map(
        (length, a) =>
          (length + g.padding[a][0] + g.padding[a][1] - g.dilation[a] * (g.size[a] - 1) - 1) %
          g.stride[a],
      );
      expectClose(dy.tensor.convTranspose2d(w.tensor, { ...options, outputPadding }), dx);
    },
    100,
  );
});

test('pooling and its gradients', () => {
  check(
    [geometry, oneOf(1, 3), oneOf(1, 2, 19), float, layouts],
    (g, batch, channels, dtype, [p, q]) => {
      const padding = g.padding.map((both, a) =>
        both.map((width) => Math.min(width, g.size[a] >> 1)),
      );
      const [result, windows] = windowsOf({ ...g, padding });
      fc.pre(windows.every((window) => window.length > 0));
      const x = operand([batch, channels, ...g.image], dtype, p);
      const dy = operand([batch, channels, ...result], dtype, q);
      const [xs, dys] = [x.elements(), dy.elements()];
      const [peaks, means, dPeaks, dMeans] = [dy, dy, x, x].map(({ shape }) => zeros(shape));
      for (let to = 0; to < dys.length; to++) {
        const first = Math.floor(to / windows.length) * sizeOf(g.image);
        const places = windows[to % windows.length].map(([, pixel]) => first + pixel);
        const best = places.reduce((a, b) => (xs[b] > xs[a] ? b : a));
        peaks[to] = xs[best];
        dPeaks[best] += dys[to];
        means[to] = places.reduce((sum, at) => sum + xs[at], 0) / places.length;
        for (const at of places) dMeans[at] += dys[to] / places.length;
      }
      const options = { stride: g.stride, dilation: g.dilation, padding };
      const max = (input) => input.maxPool2d(g.size, options);
      const mean = (input) => input.avgPool2d(g.size, { ...options, countIncludePad: false });
      expectClose(max(x.tensor), peaks);
      expectClose(pullBack(max, [x], dy)[0], dPeaks);
      expectClose(mean(x.tensor), means, 2e-6);
      expectClose(pullBack(mean, [x], dy)[0], dMeans, 2e-6);
    },
  );
});

/** The [source, weight] pairs of position i, when an axis goes from n positions to m. */
const TAPS = {
  nearest: (i, n, m) => [[Math.floor((i * n) / m), 1]],
  bilinear(i, n, m) {
    const at = Math.max(((i + 0.5) * n) / m - 0.5, 0);
    return [
      [Math.floor(at), 1 - (at % 1)],
      [Math.min(Math.floor(at) + 1, n - 1), at % 1],
    ];
  },
  area(i, n, m) {
    const first = Math.floor((i * n) / m);
    const length = Math.ceil(((i + 1) * n) / m) - first;
    return Array.from({ length }, (_, j) => [first + j, 1 / length]);
  },
};

test.each(Object.keys(TAPS))('%s resizing and its gradient', (mode) => {
  const sizes = pair(fc.integer({ min: 1, max: 70 }));
  check([sizes, sizes, oneOf(1, 2, 7), float, layouts], (image, result, planes, dtype, [p, q]) => {
    const [x, dy] = [operand([planes, ...image], dtype, p), operand([planes, ...result], dtype, q)];
    const [xs, dys, y, dx] = [x.elements(), dy.elements(), zeros(dy.shape), zeros(x.shape)];
    const [rows, columns] = result.map((m, a) =>
      Array.from({ length: m }, (_, i) => TAPS[mode](i, image[a], m)),
    );
    for (let to = 0; to < y.length; to++) {
      const line = Math.floor(to / result[1]);
      for (const [row, u] of rows[line % result[0]]) {
        for (const [column, v] of columns[to % result[1]]) {
          const from = (Math.floor(line / result[0]) * image[0] + row) * image[1] + column;
          y[to] += u * v * xs[from];
          dx[from] += u * v * dys[to];
        }
      }
    }
    const resize = (input) => input.resize(result, { mode });
    const tolerance = dtype === 'float32' ? 1e-5 : 1e-12;
    expectClose(resize(x.tensor), y, tolerance);
    expectClose(pullBack(resize, [x], dy)[0], dx, tolerance);
  });
});
