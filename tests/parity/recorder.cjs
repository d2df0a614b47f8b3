// Writes down the primitives that calls of the public API apply, for replay.cpp to run natively.
//
// A program is words. Each command but the last gives the next value, counted from 0:
//   load NAME | watch OPERAND | OP COUNT OPERAND... COUNT ATTRIBUTE...
// The last is `return COUNT OPERAND...` or `gradients OPERAND`.
// An operand is `none`, `value N`, `number DTYPE X` or `integers COUNT X...`, and an attribute is
// `numbers COUNT X...` or `op NAME`.

const { dirname, join } = require('node:path');

const { buildSync } = require('esbuild');

/** Another instance of the package, which also exports its dispatch. */
function loadWithInternals() {
  const { outputFiles } = buildSync({
    stdin: {
      contents: `export * from './entry/node.js'; export * from './tensor/dispatch.js';
        export { dtypeCode } from './dtype.js';`,
      resolveDir: join(__dirname, '../../js/src'),
    },
    bundle: true,
    platform: 'node',
    target: 'es2022',
    write: false,
  });
  const loaded = {};
  const dist = dirname(require.resolve('fourlane'));
  new Function('module', 'require', '__dirname', outputFiles[0].text)(loaded, require, dist);
  return loaded.exports;
}

const fl = loadWithInternals();
const Op = Object.getPrototypeOf(fl.op('add'));
const { apply } = Op;

const counted = (list) => [list.length, ...list].join(' ');
const numberText = (x) => (Object.is(x, -0) ? '-0' : String(Number(x)));

/** Gives the program of `body(watch)`, which returns tensors, or one to differentiate if it watches any. */
function record(body, store) {
  const commands = [];
  const numbers = new Map();
  const define = (x, command) => numbers.set(x, commands.push(command) - 1).get(x);
  const value = (x) => `value ${numbers.get(x) ?? define(x, `load ${store(x)}`)}`;

  function describe(operand, partner) {
    if (operand === undefined) return 'none';
    if (operand instanceof fl.Tensor) return value(operand);
    if (operand instanceof fl.Integers) return `integers ${counted(operand.values)}`;
    return `number ${operand.code ?? partner} ${numberText(operand.value ?? operand)}`;
  }

  Op.apply = function (operands, attributes = []) {
    const partner = operands.findLast((operand) => operand instanceof fl.Tensor);
    const inputs = operands.map((operand) =>
      describe(operand, fl.dtypeCode(partner?.dtype ?? 'float32')),
    );
    // The numbers of ops hold only within one build.
    const fields = attributes.map((field) =>
      this.name === 'inPlace'
        ? `op ${opNames.get(field)}`
        : `numbers ${counted(Array.from(typeof field === 'object' ? field : [field], numberText))}`,
    );
    const result = apply.call(this, operands, attributes);
    define(result, `${this.name} ${counted(inputs)} ${counted(fields)}`);
    return result;
  };
  try {
    const result = body((x) => define(x, `watch ${value(x)}`));
    const last = Array.isArray(result)
      ? `return ${counted(result.map(value))}`
      : `gradients ${value(result)}`;
    return [...commands, last].join('\n');
  } finally {
    Op.apply = apply;
  }
}

/** A safetensors file that holds `programOf(job, store)` for each job, under its key. */
function archiveOf(jobs, programOf, keyOf = (_, index) => index) {
  const tensors = [];
  const positions = new Map();
  const store = (x) => {
    const [data, { dtype, shape }] = [x.data(), x];
    const key = `${dtype}[${shape}]${Buffer.from(data.buffer).toString('latin1')}`;
    if (!positions.has(key))
      positions.set(key, tensors.push(fl.keep(fl.tensor(data, { dtype, shape }))) - 1);
    return positions.get(key);
  };
  const programs = jobs.map((job, index) => [
    keyOf(job, index),
    fl.scope(() => programOf(job, store)),
  ]);
  const archive = fl.encodeSafetensors({ ...tensors }, Object.fromEntries(programs));
  fl.dispose(tensors);
  return archive;
}

const opNames = new Map();
const readId = Object.getOwnPropertyDescriptor(Op, 'id').get;
Object.defineProperty(Op, 'id', {
  get() {
    const id = readId.call(this);
    opNames.set(id, this.name);
    return id;
  },
});

module.exports = { archiveOf, fl, record };
