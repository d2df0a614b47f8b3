const { writeFileSync } = require('node:fs');
const { join } = require('node:path');

const { validationLosses } = require('../fixtures/characters.json');
const { figures, runExample } = require('../support/examples.cjs');
const { scratchFolder } = require('../support/folders.cjs');

const folder = scratchFolder();

function runOn(contents) {
  const path = join(folder, 'my tëxt.txt');
  writeFileSync(path, contents);
  return runExample('characters', path);
}

test("the validation loss starts at PyTorch's, and ends within 5% of it", () => {
  const { status, stdout, stderr } = runExample(
    'characters',
    join(__dirname, '../fixtures/characters.txt'),
  );
  expect([status, stderr]).toEqual([0, '']);
  const losses = figures(stdout, /validation loss ([\d.]+)/g);
  expect(losses).toHaveLength(validationLosses.length);
  // If this fails, the initial weights have changed: run fixtures/characters.py again.
  expect(losses[0]).toBeCloseTo(validationLosses[0], 3);
  expect(Math.abs(losses.at(-1) / validationLosses.at(-1) - 1)).toBeLessThan(0.05);
  expect(stdout).toMatch(/^The \p{L}+ .+, and the \p{L}+ \p{L}+\.$/mu);
});

test('the shortest text may have any script, a byte order mark, CRLF and control codes', () => {
  const { status, stdout } = runOn(`\ufeff${'猫が𠮷🙂\x1bкот!\r\n'.repeat(100)}`);
  expect(status).toBe(0);
  expect(stdout).toMatch(/^1000 characters, of 10 kinds/);
  expect(stdout).toContain('猫が𠮷🙂 кот!\n'.repeat(3));
});

test.each([
  ['an empty file', '', /tëxt\.txt is too short: it has 0 characters, and needs 1000/],
  ['a short file', '🙂'.repeat(999), /is too short: it has 999 characters/],
  ['Latin-1', Buffer.from('café '.repeat(300), 'latin1'), /tëxt\.txt is not UTF-8/],
  ['UTF-16', Buffer.from('tea '.repeat(300), 'utf16le'), /is not UTF-8/],
])('%s is refused', (_, contents, message) => {
  expect(runOn(contents)).toMatchObject({ status: 1, stderr: expect.stringMatching(message) });
});

test('a missing file or argument is named', () => {
  expect(runExample('characters', join(folder, 'absent.txt')).stderr).toMatch(
    /^ENOENT.*absent\.txt/,
  );
  expect(runExample('characters')).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/^usage/),
  });
});
