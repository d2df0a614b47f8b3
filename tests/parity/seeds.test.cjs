// The fuzzer's seeds on the native runners named in FOURLANE_PARITY_RUNNERS, one of which is sanitized.

const { spawnSync } = require('node:child_process');
const { writeFileSync } = require('node:fs');
const { join } = require('node:path');

const { SEEDS } = require('../fuzz/seeds.cjs');
const { scratchFolder } = require('../support/folders.cjs');

const folder = scratchFolder();

describe.each(Object.keys(SEEDS))('%s files', (format) => {
  const files = SEEDS[format]().map((bytes, index) => {
    const file = join(folder, `${index}.${format}.seed`);
    writeFileSync(file, bytes);
    return file;
  });

  test.each(process.env.FOURLANE_PARITY_RUNNERS.split(';'))(
    'load in uneven chunks, are refused when cut off, and leak nothing: %s',
    (command) => {
      const [program, ...args] = command.split(' ');
      const { status, stderr } = spawnSync(program, [...args, '1', ...files], { encoding: 'utf8' });
      expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
    },
  );
});
