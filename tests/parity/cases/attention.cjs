const { ints, random, scalar, value } = require('../../support/values.cjs');

const domain = 'com.microsoft';
const [BATCH, HEADS, SHARED, WIDTH] = [2, 4, 2, 32];
const HIDDEN = HEADS * WIDTH;

let seed = 0;
const fresh = (...shape) => random(shape, { seed: seed++ });
const int32 = (...elements) => value('int32', [elements.length], elements);
const flags = (shape, dtype = 'int32') => random(shape, { dtype, low: 0.6, high: 2 });
/** Names the inputs that a case has, and leaves out the others. */
const named = (inputs, ...names) => names.map((name) => (name in inputs ? name : ''));

function standard(add) {
  for (const past of [0, 70]) {
    for (const is_causal of [0, 1]) {
      const inputs = {
        q: fresh(BATCH, 37, HIDDEN),
        k: fresh(BATCH, 37, SHARED * WIDTH),
        v: fresh(BATCH, 37, SHARED * 24),
        mask: is_causal ? fresh(37, past + 37) : flags([BATCH, 1, 37, past + 37], 'bool'),
        pastK: fresh(BATCH, SHARED, past, WIDTH),
        pastV: fresh(BATCH, SHARED, past, 24),
      };
      add(
        `Attention after ${past}, is_causal ${is_causal}`,
        inputs,
        (g, ...all) =>
          g.Attention(...all, { q_num_heads: HEADS, kv_num_heads: SHARED, is_causal, outputs: 3 }),
        { opset: 23, fixed: past > 0 },
      );
    }
  }
  for (const is_causal of [0, 1]) {
    add(
      `Attention on a padded cache, is_causal ${is_causal}`,
      {
        q: fresh(BATCH, HEADS, 5, WIDTH),
        k: fresh(BATCH, SHARED, 70, WIDTH),
        v: fresh(BATCH, SHARED, 70, WIDTH),
        lengths: ints(33, 68),
      },
      (g, q, k, v, lengths) =>
        g.Attention(q, k, v, '', '', '', lengths, { is_causal, softcap: 1.5 }),
      { opset: 24 },
    );
  }
}

function rotary(add) {
  const positions = random([BATCH, 19], { dtype: 'int64', low: 0, high: 50 });
  for (const interleaved of [0, 1]) {
    const [flat, apart] = [fresh(BATCH, 19, HIDDEN), fresh(BATCH, HEADS, 19, WIDTH)];
    const tables = (pairs) => [fresh(50, pairs), fresh(50, pairs)];
    const partial = { num_heads: HEADS, rotary_embedding_dim: 12, interleaved };
    add(
      `RotaryEmbedding, interleaved ${interleaved}`,
      { flat, apart, positions },
      (g) => [
        g.RotaryEmbedding('flat', ...tables(6), 'positions', partial),
        g.RotaryEmbedding('apart', ...tables(16), 'positions', { interleaved }),
        g.RotaryEmbedding('flat', 'positions', ...tables(6), { domain, ...partial }),
        g.RotaryEmbedding('flat', ints(7), ...tables(16), { domain, interleaved }),
        g.RotaryEmbedding('apart', ints(3), ...tables(16), { domain, interleaved }),
      ],
      { opset: 23 },
    );
  }
}

function groupQuery(add) {
  function one(
    title,
    { count, past, ends, total = Math.max(...ends), packed, biased, positions, ...attributes },
  ) {
    const batch = ends.length;
    const inputs = {
      q: fresh(batch, count, HIDDEN + (packed ? 2 * SHARED * WIDTH : 0)),
      last: int32(...ends.map((end) => end - 1)),
      total: scalar(total, 'int32'),
    };
    for (const name of packed ? [] : ['k', 'v']) inputs[name] = fresh(batch, count, SHARED * WIDTH);
    for (const name of past === undefined ? [] : ['pastK', 'pastV'])
      inputs[name] = fresh(batch, SHARED, past, WIDTH);
    if (biased) inputs.bias = fresh(batch, 1, count, total);
    if (positions) inputs.positions = random([batch, count], { dtype: 'int64', low: 0, high: 90 });
    const tables = attributes.do_rotary ? [fresh(128, 16), fresh(128, 16)] : ['', ''];
    add(
      `GroupQueryAttention ${title}`,
      inputs,
      (g) =>
        g.GroupQueryAttention(
          ...named(inputs, 'q', 'k', 'v', 'pastK', 'pastV', 'last', 'total'),
          ...tables,
          ...named(inputs, 'positions', 'bias'),
          { domain, num_heads: HEADS, kv_num_heads: SHARED, outputs: 3, ...attributes },
        ),
      { fixed: Boolean(packed) },
    );
  }
  const prompt = { count: 37, ends: [37, 37] };
  const step = { count: 1, past: 70, ends: [71, 44] };
  one('without a past', prompt);
  one('with an empty past', { ...prompt, past: 0, do_rotary: 1 });
  one('of one step, on unequal lengths', { ...step, do_rotary: 1, rotary_interleaved: 1 });
  one('of a later prompt, packed', { count: 19, past: 50, ends: [69], packed: true, do_rotary: 1 });
  one('in a cache with room to spare', { ...step, past: 90, scale: 0.3, softcap: 1.5 });
  one('of a prompt, in a window', { ...prompt, past: 0, local_window_size: 9 });
  one('of one step, in a window', { ...step, local_window_size: 9 });
  one('of a prompt, with positions and a bias', {
    ...prompt,
    past: 0,
    do_rotary: 1,
    positions: true,
    biased: true,
  });
  one('of one step, with positions and a bias', {
    ...step,
    do_rotary: 1,
    positions: true,
    biased: true,
  });
}

function multiHead(add) {
  function one(title, extra, { count = 37, biased, ...attributes } = {}) {
    const inputs = {
      q: fresh(BATCH, count, HIDDEN),
      k: fresh(BATCH, count, HIDDEN),
      v: fresh(BATCH, count, HIDDEN),
      ...extra,
    };
    add(`MultiHeadAttention ${title}`, inputs, (g) =>
      g.MultiHeadAttention(
        'q',
        'k',
        'v',
        biased
          ? fresh(2 * HIDDEN + (inputs.v.shape.length === 3 ? inputs.v.shape[2] : HIDDEN))
          : '',
        ...named(inputs, 'mask', 'bias', 'pastK', 'pastV'),
        { domain, num_heads: HEADS, outputs: inputs.pastK ? 3 : 1, ...attributes },
      ),
    );
  }
  const apart = (length) => fresh(BATCH, HEADS, length, WIDTH);
  one(
    'across sequences',
    { k: fresh(BATCH, 70, HIDDEN), v: fresh(BATCH, 70, 48) },
    { biased: true },
  );
  one('with keys whose heads are apart', { k: apart(70), v: apart(70) }, { biased: true });
  one('with lengths', { mask: int32(20, 37) }, { scale: 0.3 });
  one(
    'with flags and a bias',
    { mask: flags([BATCH, 37]), bias: fresh(1, HEADS, 37, 37) },
    { mask_filter_value: -1.5 },
  );
  one('with flags for each query', { mask: flags([BATCH, 37, 37]) });
  for (const [past, count] of [
    [0, 37],
    [70, 1],
    [70, 19],
  ]) {
    one(
      `of ${count} after ${past}`,
      { pastK: apart(past), pastV: apart(past) },
      { count, unidirectional: 1 },
    );
  }
}

function projected(add) {
  const x = fresh(BATCH, 37, 40);
  const weight = (columns) => random([40, columns], { low: -0.3, high: 0.3 });
  function one(title, extra, { columns = 3 * HIDDEN, ...attributes } = {}) {
    const inputs = { x, ...extra };
    add(`com.microsoft.Attention ${title}`, inputs, (g) =>
      g.Attention('x', weight(columns), fresh(columns), ...named(inputs, 'mask', 'past', 'bias'), {
        domain,
        num_heads: HEADS,
        outputs: inputs.past ? 2 : 1,
        ...attributes,
      }),
    );
  }
  one('with lengths', { mask: int32(20, 37) });
  one('with ends and starts', { mask: int32(20, 37, 3, 11) });
  one(
    'with narrow values and a bias',
    { bias: fresh(BATCH, HEADS, 37, 37) },
    { columns: 2 * HIDDEN + 48, qkv_hidden_sizes: [HIDDEN, HIDDEN, 48] },
  );
  for (const length of [0, 70]) {
    const past = fresh(2, BATCH, HEADS, length, WIDTH);
    const mask = value(
      'int32',
      [BATCH, length + 37],
      Array.from({ length: BATCH * (length + 37) }, (_, i) => (i % (length + 37)) % 5 !== 3),
    );
    one(`after ${length}`, { past, mask }, { unidirectional: 1 });

    const dtype = length ? 'int8' : 'uint8';
    const low = length ? -60 : 0;
    const columns = length ? [] : [3 * HIDDEN];
    const values = random(x.shape, { dtype: 'uint8', low: 0, high: 256 });
    const [scale, zero] = [scalar(0.008), scalar(121, 'uint8')];
    add(
      `QAttention with ${dtype} weights, after ${length}`,
      { values, mask, past },
      (g, values) => {
        return g.QAttention(
          values,
          random([40, 3 * HIDDEN], { dtype, low, high: low + 120 }),
          fresh(3 * HIDDEN),
          scale,
          random(columns, { low: 0.002, high: 0.004 }),
          'mask',
          zero,
          random(columns, { dtype, low: low + 55, high: low + 65 }),
          'past',
          { domain, num_heads: HEADS, unidirectional: 1, outputs: 2 },
        );
      },
    );
  }
}

module.exports = (add) => {
  for (const family of [standard, rotary, groupQuery, multiHead, projected]) family(add);
};
