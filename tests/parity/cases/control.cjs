const { graph } = require('../../support/onnx.cjs');
const { ints, random, scalar } = require('../../support/values.cjs');

const COUNTERS = { i: { dtype: 'int64', shape: [] }, going: { dtype: 'bool', shape: [] } };
const bool = (name) => [name, { dtype: 'bool' }];

module.exports = (add) => {
  const x = random([3, 8]);
  const either = (g, condition, first, second) =>
    g.If(condition, { then_branch: graph({}, first), else_branch: graph({}, second) });

  for (const flag of [0, 1]) {
    add(`nested If on ${flag}`, { x, flag: scalar(flag, 'bool') }, (g, x, flag) => {
      const outer = g.Tanh(x);
      return either(
        g,
        flag,
        (h) =>
          either(
            h,
            h.Not(flag),
            (j) => j.Neg(x),
            (j) => j.Concat(outer, x, { axis: 0 }),
          ),
        (h) => h.Exp(outer),
      );
    });
  }
  add(
    'If on a fixed size',
    { x },
    (g, x) =>
      either(
        g,
        g.Equal(g.Shape(x, { start: 1 }), ints(8)),
        (h) => h.Neg(x),
        (h) => h.Exp(x),
      ),
    { fixed: true, operations: ['neg'] },
  );

  for (const count of [0, 4]) {
    add(`Loop of ${count}`, { x, count: scalar(count, 'int64') }, (g, x, count) => {
      const step = g.Tanh(x);
      const body = graph({ ...COUNTERS, state: { dtype: 'float32' } }, (h, i, going, state) => [
        bool(h.Identity(going)),
        h.Add(h.MatMul(state, random([8, 8])), step),
        [h.Mul(i, i), COUNTERS.i],
      ]);
      const [last, squares] = g.Loop(count, scalar(1, 'bool'), x, { body, outputs: 2 });
      return [last, [squares, { dtype: 'int64' }]];
    });
  }
  add('Loop that grows its state until a condition fails', { x }, (g, x) => {
    const body = graph({ ...COUNTERS, state: { dtype: 'float32' } }, (h, i, going, state) => [
      bool(h.Less(h.Size(state), scalar(100, 'int64'))),
      h.Concat(state, h.Neg(state), { axis: 0 }),
    ]);
    return g.Loop('', scalar(1, 'bool'), x, { body });
  });
  add('a sequence carried through a Loop', { x }, (g, x) => {
    const list = { dtype: 'float32', sequence: true };
    const body = graph({ ...COUNTERS, items: list }, (h, i, going, items) => [
      bool(h.Identity(going)),
      [h.SequenceInsert(items, h.Tanh(h.SequenceAt(items, scalar(-1, 'int64')))), list],
    ]);
    const first = g.SequenceInsert(g.SequenceConstruct(x), g.Neg(x), scalar(0, 'int64'));
    const all = g.Loop(scalar(3, 'int64'), scalar(1, 'bool'), first, { body });
    const lengths = [first, all, g.SequenceEmpty()].map((items) => [
      g.SequenceLength(items),
      { dtype: 'int64' },
    ]);
    return [...[0, 4].map((at) => g.SequenceAt(all, scalar(at, 'int64'))), ...lengths];
  });
};
