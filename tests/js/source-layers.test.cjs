// The check that `npm run lint` makes of the source tree, on small trees with one fault each.

const { spawnSync } = require('node:child_process');
const { mkdirSync, mkdtempSync, rmSync, writeFileSync } = require('node:fs');
const { tmpdir } = require('node:os');
const { dirname, join } = require('node:path');

const SOUND = {
  'cpp/core/a.h': '',
  'cpp/ops/b.h': '#include "core/a.h"',
  'js/src/tensor/a.ts': "import type { B } from '../ops/b.js'; export const a: B = 1;",
  'js/src/ops/b.ts': "export { a } from '../tensor/a.js'; export type B = number;",
};

function check(files) {
  const root = mkdtempSync(join(tmpdir(), 'fourlane-layers-'));
  for (const [path, text] of Object.entries({ ...SOUND, ...files })) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
  }
  const script = join(__dirname, '../../js/scripts/layers.mjs');
  const { status, stderr } = spawnSync(process.execPath, [script, root], { encoding: 'utf8' });
  rmSync(root, { recursive: true });
  return [status, stderr];
}

test('a tree whose code imports only downwards passes', () => {
  expect(check({})).toEqual([0, '']);
});

test.each([
  ['cpp: core/c.h imports ops/b.h', { 'cpp/core/c.h': '#include "ops/b.h"' }],
  ['cpp: core/c.h imports ../ops/b.h', { 'cpp/core/c.h': '#include "../ops/b.h"' }],
  ['cpp: extra/c.h is in no layer', { 'cpp/extra/c.h': '' }],
  [
    'cpp: a cycle: core/a.h > core/c.h > core/a.h',
    { 'cpp/core/a.h': '#include "core/c.h"', 'cpp/core/c.h': '#include "core/a.h"' },
  ],
  ['js/src: tensor/c.ts imports ops/b.ts', { 'js/src/tensor/c.ts': "import '../ops/b.js';" }],
  ['js/src: extra.ts is in no layer', { 'js/src/extra.ts': '' }],
  [
    'js/src: a cycle: ops/',
    { 'js/src/ops/c.ts': "import './d.js';", 'js/src/ops/d.ts': "import './c.js';" },
  ],
])('it reports %s', (fault, files) => {
  expect(check(files)).toEqual([1, expect.stringContaining(fault)]);
});
