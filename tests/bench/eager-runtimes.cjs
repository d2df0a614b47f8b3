// How each runtime prepares an eager case or a training step. Each gives { run, output, release }.

const { mapValues, random } = require('../support/values.cjs');
const { operandsOf, OPS } = require('./eager-cases.cjs');

const CHANNELS_LAST = [0, 2, 3, 1];
const CHANNELS_FIRST = [0, 3, 1, 2];
const BATCH = 64;
const LEARNING_RATE = 1e-3;

/** Makes operands only when an op asks for them, so that it pays for no others. */
function lazily(stored, present) {
  const operands = {};
  for (const name of Object.keys(stored))
    Object.defineProperty(operands, name, { get: () => present(stored[name], name) });
  return operands;
}

const isPermuted = ({ strided }, name) => strided && (name === 'x' || name === 'y');
const toStorage = (item) => (OPS[item.op].images ? CHANNELS_LAST : [1, 0]);
const fromStorage = (item) => (OPS[item.op].images ? CHANNELS_FIRST : [1, 0]);

const weight = (shape, seed) => random(shape, { seed, low: -0.05, high: 0.05 });

/** The weights of each network, and a batch. */
function trainingData(network) {
  const layers =
    network === 'MLP'
      ? { first: weight([784, 256], 1), second: weight([256, 128], 2), last: weight([128, 10], 3) }
      : {
          first: weight([16, 1, 3, 3], 1),
          second: weight([32, 16, 3, 3], 2),
          last: weight([32 * 7 * 7, 10], 3),
        };
  const images = random(network === 'MLP' ? [BATCH, 784] : [BATCH, 1, 28, 28], { low: 0, high: 9 });
  return { layers, images, labels: random([BATCH], { dtype: 'int32', low: 0, high: 10 }) };
}

function fourlane(fl, optim) {
  const make = ({ data, shape, dtype }) => fl.tensor(data, { shape, dtype });
  return {
    eager(item) {
      const stored = fl.scope(() =>
        Object.fromEntries(
          Object.entries(operandsOf(item)).map(([name, value]) => [
            name,
            isPermuted(item, name) ? make(value).transpose(toStorage(item)).clone() : make(value),
          ]),
        ),
      );
      const order = fromStorage(item);
      const operands = lazily(stored, (x, name) =>
        isPermuted(item, name) ? x.transpose(order) : x,
      );
      const op = OPS[item.op].fourlane;
      return {
        run: () => fl.scope(() => void op(operands, fl)),
        output: () => fl.scope(() => op(operands, fl).data()),
        release: () => fl.dispose(stored),
      };
    },
    training(network) {
      const data = trainingData(network);
      const [layers, images, labels] = [
        mapValues(data.layers, make),
        make(data.images),
        make(data.labels),
      ];
      const optimizer = new optim.Adam(layers, { learningRate: LEARNING_RATE });
      const layer = (x, w) =>
        network === 'MLP' ? x.matmul(w).relu() : x.conv2d(w, { padding: 1 }).relu().maxPool2d(2);
      const run = () =>
        optimizer.minimize(() =>
          layer(layer(images, layers.first), layers.second)
            .flatten(1)
            .matmul(layers.last)
            .crossEntropy(labels),
        );
      return {
        run,
        output: () => [run(), run()],
        release: () => fl.dispose(optimizer, images, labels),
      };
    },
  };
}

function tfjs(tf) {
  const make = ({ data, shape, dtype }) => tf.tensor(data, shape, dtype);
  return {
    eager(item) {
      const { images, tfjs: op } = OPS[item.op];
      if (op === undefined) return undefined;
      // Its images are channel-last, so a strided case stores them channel-first.
      const permutes = (name) => (images ? name === 'x' && !item.strided : isPermuted(item, name));
      const stored = tf.tidy(() =>
        Object.fromEntries(
          Object.entries(operandsOf(item)).map(([name, value]) => [
            name,
            name === 'filters'
              ? tf.transpose(make(value), [2, 3, 1, 0])
              : permutes(name)
                ? tf.transpose(make(value), toStorage(item))
                : make(value),
          ]),
        ),
      );
      const order = toStorage(item);
      const operands = lazily(stored, (x, name) =>
        isPermuted(item, name) ? tf.transpose(x, order) : x,
      );
      const inOurOrder = (result) => (images ? tf.transpose(result, CHANNELS_FIRST) : result);
      return {
        run: () => tf.tidy(() => void op(operands, tf)),
        output: () => tf.tidy(() => inOurOrder(op(operands, tf)).dataSync()),
        release: () => tf.dispose(stored),
      };
    },
    training(network) {
      // Its wasm backend has no gradient for convolution filters.
      if (network !== 'MLP') return undefined;
      const data = trainingData(network);
      const layers = mapValues(data.layers, (value) => tf.variable(make(value)));
      const [images, labels] = [
        make(data.images),
        tf.cast(tf.oneHot(make(data.labels), 10), 'float32'),
      ];
      const optimizer = tf.train.adam(LEARNING_RATE, 0.9, 0.999, 1e-8);
      const layer = (x, w) => tf.relu(tf.matMul(x, w));
      const loss = () =>
        tf.losses.softmaxCrossEntropy(
          labels,
          tf.matMul(layer(layer(images, layers.first), layers.second), layers.last),
        );
      const run = () => tf.tidy(() => optimizer.minimize(loss, true).dataSync()[0]);
      return {
        run,
        output: () => [run(), run()],
        release: () => tf.dispose([layers, images, labels]),
      };
    },
  };
}

function jax(j) {
  const np = j.numpy;
  const make = ({ data, shape, dtype }) =>
    np.array(dtype === 'bool' ? Int32Array.from(data) : data, { shape, dtype });
  // It is lazy, and its public ways to force a result either copy it out or skip views.
  const force = (x) => (x._realizeSource(), x.blockUntilReady());
  return {
    eager(item) {
      const op = OPS[item.op].jax;
      if (op === undefined) return undefined;
      const stored = Object.fromEntries(
        Object.entries(operandsOf(item)).map(([name, value]) => {
          if (!isPermuted(item, name)) return [name, make(value)];
          const permuted = make(value).transpose(toStorage(item));
          return [
            name,
            make({ shape: permuted.shape, dtype: value.dtype, data: permuted.dataSync() }),
          ];
        }),
      );
      const order = fromStorage(item);
      const operands = lazily(stored, (x, name) =>
        isPermuted(item, name) ? x.ref.transpose(order) : x.ref,
      );
      return {
        run: async () => (await force(op(operands, j))).dispose(),
        output: () => op(operands, j).dataSync(),
        release: () => j.tree.dispose(stored),
        isAsync: true,
      };
    },
    training(network) {
      const data = trainingData(network);
      const [images, labels] = [make(data.images), j.nn.oneHot(make(data.labels), 10)];
      const layer = (x, w) =>
        network === 'MLP'
          ? j.nn.relu(np.matmul(x, w))
          : j.lax.reduceWindow(j.nn.relu(j.lax.conv(x, w, [1, 1], 'SAME')), np.max, [2, 2], [2, 2]);
      const loss = (layers, x, y) =>
        j.nn
          .logSoftmax(
            np.matmul(
              layer(layer(x, layers.first), layers.second).reshape([BATCH, -1]),
              layers.last,
            ),
            -1,
          )
          .mul(y)
          .sum()
          .mul(-1 / BATCH);
      const step = j.jit((state, x, y, rate) => {
        const [value, gradients] = j.valueAndGrad(loss)(
          mapValues(state, ([w]) => w.ref),
          x,
          y,
        );
        const next = Object.entries(state).map(([name, [w, m, v]]) => {
          const g = gradients[name];
          const [mean, squares] = [
            m.mul(0.9).add(g.ref.mul(0.1)),
            v.mul(0.999).add(np.square(g).mul(0.001)),
          ];
          return [
            name,
            [w.sub(mean.ref.mul(rate.ref).div(np.sqrt(squares.ref).add(1e-9))), mean, squares],
          ];
        });
        return [value, Object.fromEntries(next)];
      });
      let state = mapValues(data.layers, (value) => [
        make(value),
        np.zeros(value.shape),
        np.zeros(value.shape),
      ]);
      let steps = 0;
      const run = async () => {
        steps++;
        const [value, next] = step(
          state,
          images.ref,
          labels.ref,
          (LEARNING_RATE * Math.sqrt(1 - 0.999 ** steps)) / (1 - 0.9 ** steps),
        );
        state = await j.blockUntilReady(next);
        return value.item();
      };
      return {
        run,
        output: async () => [await run(), await run()],
        release: () => j.tree.dispose([state, images, labels]),
        isAsync: true,
      };
    },
  };
}

module.exports = { EAGER_RUNTIMES: { fourlane, tfjs, jax } };
