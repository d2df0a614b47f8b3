// Transformers.js as published, once on onnxruntime-node and once on Fourlane through the shim.

const { copyFileSync, mkdtempSync, rmSync, writeFileSync } = require('node:fs');
const { tmpdir } = require('node:os');
const { join } = require('node:path');

const { installTransformers, packFourlane, VERSIONS } = require('../support/transformers-js.cjs');
const { run } = require('../support/user-shell.cjs');
const { expectAsAccurate, expectClose } = require('./agreement.cjs');
const { FILES, REPOSITORIES } = require('./files.cjs');
const { pathOf, speech } = require('./inputs.cjs');

const SLOW = 10 * 60_000;
const SENTENCES = [
  'The ferry leaves at six, unless the fog has not lifted.',
  'Which way is the railway station?',
];

let scratch, fourlane;
beforeAll(() => {
  scratch = mkdtempSync(join(tmpdir(), 'fourlane-'));
  fourlane = packFourlane(scratch);
}, SLOW);
afterAll(() => rmSync(scratch, { recursive: true }));

describe.each(VERSIONS)('Transformers.js %s', (version) => {
  let apps;
  beforeAll(() => {
    apps = [
      installTransformers(join(scratch, `${version}-fourlane`), version, fourlane),
      installTransformers(join(scratch, `${version}-ort`), version),
    ];
    for (const app of apps) copyFileSync(join(__dirname, 'pipelines.mjs'), join(app, 'main.mjs'));
  }, SLOW);

  /** Gives Fourlane's answer, then ONNX Runtime's. */
  function onBoth(task, repository, input, dtype = 'fp32') {
    const job = join(scratch, 'job.json');
    writeFileSync(job, JSON.stringify({ models: pathOf('.'), task, repository, dtype, input }));
    return apps.map((app) =>
      JSON.parse(run(app, process.execPath, 'main.mjs', job).trim().split('\n').at(-1)),
    );
  }

  const embed = (dtype) =>
    onBoth('feature-extraction', REPOSITORIES.MINILM, SENTENCES, dtype).map((data) => [data]);

  test('feature extraction', () => expectClose(...embed('fp32')));

  test('feature extraction in q8', () => expectAsAccurate(...embed('q8'), embed('fp32')[1]));

  test('image classification', () => {
    const both = onBoth('image-classification', REPOSITORIES.VIT, pathOf(FILES.photograph));
    const [ours, theirs] = both.map((answers) => answers.map(({ label }) => label));
    expect(ours).toEqual(theirs);
    expect(ours[0]).toMatch(/cat/);
    expectClose(...both.map((answers) => [answers.map(({ score }) => score)]));
  });

  test('speech recognition', () => {
    const [ours, theirs] = onBoth('automatic-speech-recognition', REPOSITORIES.WHISPER, [
      ...speech(),
    ]);
    expect(ours).toBe(theirs);
    expect(ours.split(' ').length).toBeGreaterThan(5);
  });

  test('text generation', () => {
    const prompt = 'The best way to learn a language is';
    const [ours, theirs] = onBoth('text-generation', REPOSITORIES.GPT2, prompt);
    expect(ours).toBe(theirs);
    expect(ours.length).toBeGreaterThan(prompt.length + 20);
  });
});
