const { once } = require('node:events');
const { readdirSync, readFileSync } = require('node:fs');
const { setTimeout } = require('node:timers/promises');

const { version } = require('../../package.json');
const {
  asTerminal,
  fourlane,
  jsonOf,
  launch,
  outcomeOf,
  outputOf,
  pathOf,
  writeFiles,
} = require('../support/command.cjs');
const { COUNTER } = require('../support/counter.cjs');
const { start } = require('../support/downloads.cjs');
const fl = require('../support/fourlane.cjs');
const { model } = require('../support/onnx.cjs');

const ROWS = { dtype: 'float32', shape: ['batch', 2] };
const PAIR = model({ a: ROWS, b: ROWS }, (g, a, b) => [
  g.Add(a, b, { name: 'sum' }),
  g.Div(a, b, { name: 'ratio' }),
]);
const ESCAPES = 'x\x1b[2J\x9b\ny';
const LIST = { dtype: 'int64', shape: [1], sequence: true };
const long = (value) => fl.tensor([value], { dtype: 'int64' });

beforeAll(() => {
  const [a, b] = [fl.tensor([[1, 0]]), fl.tensor([[2, 0]])];
  writeFiles({
    'pair.onnx': PAIR,
    'counter.onnx': COUNTER,
    'negate.onnx': model({ [ESCAPES]: ROWS }, (g, x) => g.Neg(x, { name: `${ESCAPES}2` })),
    'list.onnx': model({ list: LIST }, (g, list) => [[g.Identity(list, { name: 'same' }), LIST]]),
    'odd.onnx': model({ a: ROWS }, (g, a) => g.Relu(g.Odd(g.Relu(a)), { name: 'y' })),
    'page.onnx': '<!doctype html><title>Sign in</title>',
    'a.npy': fl.encodeNpy(a),
    'b.npy': fl.encodeNpy(b),
    'many.npy': fl.encodeNpy(fl.ones([100_000, 2])),
    'both.safetensors': fl.encodeSafetensors({ a, b }),
    'list.safetensors': fl.encodeSafetensors({ 'list.0': long(7), 'list.1': long(2n ** 60n + 1n) }),
    'forever.safetensors': fl.encodeSafetensors({
      count: long(2 ** 50).reshape([]),
      x: fl.zeros([]),
    }),
  });
});

test('gives help and its version', async () => {
  expect(await outputOf('--version')).toBe(`${version}\n`);
  expect(await outputOf('--help')).toMatch(/inspect.*run.*bench.*profile.*cache/s);
  expect(await outputOf('help run')).toMatch(/^Usage: fourlane run MODEL.*-o, --output FILE/s);
});

test.each([
  [[], 2, /expected a command/],
  ['constructor', 2, /"constructor" is not one of: inspect/],
  ['run', 2, /expected: fourlane run MODEL/],
  ['run pair.onnx --fast', 2, /Unknown option '--fast'/],
  ['run pair.onnx a.npy', 2, /NAME is one of: a, b/],
  ['run pair.onnx a=a.npy both.safetensors', 2, /"a" is given twice/],
  ['run pair.onnx both.safetensors -o out.csv', 2, /must end in .npy or .safetensors/],
  ['run pair.onnx both.safetensors -o out.npy', 2, /--select one of: sum, ratio/],
  ['bench pair.onnx --runs 1,5', 2, /--runs must be a whole number/],
  ['run pair.onnx a=a.npy', 1, /input "b" is missing/],
  ['run pair.onnx both.safetensors --check-nan', 1, /ratio.*NaN/],
  ['run counter.onnx forever.safetensors -o absent/out.npy', 1, /cannot save absent\/out/],
  ['inspect page.onnx', 1, /HTML/],
  ['cache clear hf:o/r', 1, /nothing named hf:o\/r/],
])('%j exits with %i', async (line, code, message) => {
  expect(await fourlane(line)).toEqual({
    code,
    stdout: '',
    stderr: expect.stringMatching(message),
  });
});

test('--json reports a failure too', async () => {
  const { code, stdout } = await fourlane('inspect absent.onnx --json');
  const error = { code: 'load_failed', message: expect.stringMatching(/absent.onnx: ENOENT/) };
  expect([code, JSON.parse(stdout)]).toEqual([1, { error }]);
});

describe('inspect', () => {
  test('describes a model, with the operators of its subgraphs', async () => {
    expect(await jsonOf('inspect counter.onnx')).toMatchObject({
      format: 'onnx',
      inputs: [{ name: 'count', dtype: 'int64', shape: [] }, { name: 'x' }],
      outputs: [{ name: 'y' }],
      operators: { Loop: 1, Add: 1 },
      runs: true,
    });
  });

  test('describes a model that will not run, and says why', async () => {
    const { code, stdout } = await fourlane('inspect odd.onnx');
    expect(code).toBe(3);
    expect(stdout).toMatch(
      /a {2}float32\[batch,2\].*2 {2}Relu.*will not run: .*supported: Odd\n$/s,
    );
  });
});

describe('run', () => {
  test('prints JSON that keeps NaN', async () => {
    expect((await jsonOf('run pair.onnx b=b.npy a=a.npy')).outputs).toEqual([
      { name: 'sum', dtype: 'float32', shape: [1, 2], data: [[3, 0]] },
      { name: 'ratio', dtype: 'float32', shape: [1, 2], data: [[0.5, 'NaN']] },
    ]);
  });

  test('takes and gives sequences, and keeps large integers', async () => {
    expect((await jsonOf('run list.onnx list.safetensors')).outputs).toMatchObject([
      { name: 'same.0', data: [7] },
      { name: 'same.1', data: ['1152921504606846977'] },
    ]);
  });

  test('writes safetensors and .npy', async () => {
    await outputOf('run pair.onnx both.safetensors -o all.safetensors');
    const { tensors } = await fl.loadSafetensors(pathOf('all.safetensors'));
    expect([tensors.sum.toArray(), tensors.ratio.toArray()]).toEqual([[[3, 0]], [[0.5, NaN]]]);
    await outputOf('run pair.onnx both.safetensors --select sum -o sum.npy');
    expect((await fl.loadNpy(pathOf('sum.npy'))).toArray()).toEqual([[3, 0]]);
  });

  test('ends at Ctrl-C, and leaves the old output as it was', async () => {
    writeFiles({ 'old.npy': 'old' });
    const before = readdirSync(pathOf(''));
    const child = launch('run counter.onnx forever.safetensors -o old.npy', asTerminal('stderr'));
    await once(child.stderr, 'readable');
    await setTimeout(200);
    child.kill('SIGINT');
    expect((await outcomeOf(child)).code).toBe('SIGINT');
    expect([readdirSync(pathOf('')), readFileSync(pathOf('old.npy'), 'utf8')]).toEqual([
      before,
      'old',
    ]);
  });

  test('ends quietly when its reader goes', async () => {
    const child = launch('run negate.onnx many.npy --json');
    child.stdout.destroy();
    expect(await outcomeOf(child)).toMatchObject({ code: 0, stderr: '' });
  });
});

test('bench makes up the inputs that are not given', async () => {
  const { inputs, runs, milliseconds } = await jsonOf('bench pair.onnx --size batch=3 --runs 4');
  expect([inputs.map(({ shape }) => shape), runs]).toEqual([Array(2).fill([3, 2]), 4]);
  const times = [0, milliseconds.min, milliseconds.median, milliseconds.p90];
  expect(times).toEqual([...new Set(times)].sort((x, y) => x - y));
});

test('profile gives rows and a trace', async () => {
  const { rows } = await jsonOf('profile pair.onnx a=a.npy --runs 1 --trace trace.json');
  expect(rows.map(({ kernel }) => kernel).sort()).toEqual(['add', 'div']);
  expect(JSON.parse(readFileSync(pathOf('trace.json'))).traceEvents).toHaveLength(2);
});

test.each([
  'inspect negate.onnx',
  'run negate.onnx a.npy',
  'run negate.onnx',
  'profile negate.onnx',
])('%s prints no control codes from the file', async (line) => {
  const { stdout, stderr } = await fourlane(line);
  expect(stdout + stderr).toContain('x\\u001b[2J\\u009b');
  expect(stdout + stderr).not.toMatch(/(?!\n)\p{Cc}/u);
});

test('JSON gives such a name exactly', async () => {
  expect((await jsonOf('inspect negate.onnx')).inputs[0].name).toBe(ESCAPES);
});

test('shows progress on a terminal only, and lists and clears its downloads', async () => {
  process.env.HF_ENDPOINT = (await start(PAIR)).url;
  await outputOf('inspect hf:o/r/m.onnx --no-cache');
  expect((await jsonOf('cache')).files).toEqual([]);
  const { stderr } = await fourlane(
    'inspect hf:o/r/m.onnx --revision v2',
    '',
    asTerminal('stderr'),
  );
  expect(stderr).toContain('Loading [####################]');
  expect(stderr.endsWith('\r\x1b[K')).toBe(true);
  const files = [{ name: 'hf:o/r@v2/m.onnx', bytes: PAIR.length, complete: true }];
  expect((await jsonOf('cache list')).files).toEqual(files);
  expect(await outputOf('cache clear hf:o/r')).toMatch(/hf:o\/r@v2\/m.onnx\n.*removed/);
  expect(await fl.listCache()).toEqual([]);
});
