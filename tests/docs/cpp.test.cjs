// With FOURLANE_LIBRARY set to a built libfourlane.a, the samples are also linked and run.

const { writeFileSync } = require('node:fs');
const { join, resolve } = require('node:path');

const { blocksOf, read, ROOT, STATED_VALUE } = require('./manual.cjs');
const { useStandIns } = require('./stand-ins.cjs');

const LIBRARY = process.env.FOURLANE_LIBRARY;
const FLAGS = ['-std=c++20', '-Wall', '-Wextra', '-Werror', `-I${join(ROOT, 'cpp')}`];
if (process.arch === 'x64') FLAGS.push('-mavx2', '-mfma');

const { folder, run } = useStandIns();

describe.each(blocksOf('cpp'))('$path, line $line', ({ code }) => {
  const compile = (...args) => {
    writeFileSync(join(folder, 'sample.cpp'), code);
    return run('g++', ...FLAGS, 'sample.cpp', ...args);
  };

  if (LIBRARY === undefined) test('compiles', () => compile('-fsyntax-only'));
  else
    test('runs, and prints the lines that it states', async () => {
      await compile(resolve(LIBRARY), '-pthread', '-o', 'sample');
      const stated = Array.from(code.matchAll(STATED_VALUE), (match) => match[2].trim());
      const printed = (await run(join(folder, 'sample'))).split('\n');
      expect(printed.slice(0, stated.length)).toEqual(stated);
    });
});

test.each(blocksOf('cmake'))('$path, line $line, is the project that CTest builds', ({ code }) => {
  expect(code).toBe(read('examples/cpp/CMakeLists.txt'));
});
