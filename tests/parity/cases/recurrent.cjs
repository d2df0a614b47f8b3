const { random, value } = require('../../support/values.cjs');

const GATES = { RNN: 1, GRU: 3, LSTM: 4 };
const [STEPS, BATCH, FEATURES, WIDTH] = [9, 3, 21, 37];

module.exports = (add) => {
  function layer(
    type,
    title,
    { lengths, peepholes, bare, operations, steps = STEPS, ...attributes },
  ) {
    const directions = attributes.direction === 'bidirectional' ? 2 : 1;
    const gates = GATES[type] * WIDTH;
    const small = (...shape) => random([directions, ...shape], { low: -0.3, high: 0.3 });
    const inputs = { x: random([steps, BATCH, FEATURES]) };
    if (!bare) inputs.hidden = small(BATCH, WIDTH);
    if (!bare && type === 'LSTM') inputs.cell = random([directions, BATCH, WIDTH], { seed: 5 });
    if (lengths) inputs.lengths = value('int32', [BATCH], lengths);
    const rest = bare ? [] : [small(2 * gates), lengths ? 'lengths' : '', 'hidden'];
    if (inputs.cell) rest.push('cell', peepholes ? small(3 * WIDTH) : '');
    add(
      `${type} ${title}`,
      inputs,
      (g, x) =>
        g[type](x, small(gates, FEATURES), small(gates, WIDTH), ...rest, {
          hidden_size: WIDTH,
          outputs: type === 'LSTM' ? 3 : 2,
          ...attributes,
        }),
      { operations },
    );
  }

  const both = { direction: 'bidirectional' };
  for (const [type, form, attributes] of [
    ['LSTM', '', {}],
    ['GRU', 'that resets late, ', { linear_before_reset: 1 }],
    ['GRU', '', {}],
    ['RNN', '', {}],
  ]) {
    layer(type, `${form}without bias or state`, { bare: true, ...attributes });
    layer(type, `${form}in reverse`, { direction: 'reverse', ...attributes });
    layer(type, `${form}both ways, on unequal lengths`, {
      lengths: [4, 9, 0],
      ...both,
      ...attributes,
    });
    layer(type, `${form}clipped`, { clip: 0.4, ...attributes });
  }
  layer('LSTM', 'of one step', {
    steps: 1,
    operations: ['linear+bias+packed', 'recurrence+packed'],
  });
  layer('LSTM', 'with peepholes', { peepholes: true, ...both });
  layer('LSTM', 'with coupled gates', { input_forget: 1 });
  layer('LSTM', 'with other activations', {
    activations: ['HardSigmoid', 'LeakyRelu', 'ScaledTanh', 'Sigmoid', 'Elu', 'Softsign'],
    activation_alpha: [0.3, 0.1, 0.9, 0.7],
    activation_beta: [0.4, 1.2],
    ...both,
  });
  layer('GRU', 'with other activations', {
    activations: ['Sigmoid', 'Relu', 'Sigmoid', 'Affine'],
    activation_alpha: [0.3],
    activation_beta: [0.1],
    ...both,
  });
};
