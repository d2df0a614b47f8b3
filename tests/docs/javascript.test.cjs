// A block that imports or exports begins a program, and any other goes on from the one before it.

const { writeFileSync } = require('node:fs');
const { join } = require('node:path');

const ts = require('typescript');

const { blocksOf, ROOT, STATED_VALUE } = require('./manual.cjs');
const { useStandIns } = require('./stand-ins.cjs');

const { folder, run } = useStandIns();

/** Each line keeps the number that it has on its page. */
function programsOf(blocks) {
  const programs = [];
  for (const { path, kind, code, line } of blocks) {
    if (/^(import|export) /m.test(code) || programs.at(-1)?.path !== path)
      programs.push({ name: `${path}:${line}`, path, kind, lines: [] });
    programs.at(-1).lines[line - 1] = '';
    programs.at(-1).lines.push(...code.split('\n'));
  }
  return programs.map(({ lines, ...program }) => ({ ...program, source: lines.join('\n') }));
}

const PROGRAMS = programsOf(blocksOf('js', 'js bundler-only'));

function save(name, source) {
  const path = join(folder, `${name.replace(/\W/g, '-')}.mjs`);
  writeFileSync(path, source);
  return path;
}

test('the samples agree with the built types', () => {
  const files = PROGRAMS.map(({ name, source }) => save(name, source));
  const { options } = ts.convertCompilerOptionsFromJson(
    {
      module: 'nodenext',
      checkJs: true,
      noEmit: true,
      noImplicitAny: false,
      skipLibCheck: true,
      types: ['node'],
    },
    ROOT,
  );
  const program = ts.createProgram(
    [...files, join(ROOT, 'node_modules/vite/client.d.ts')],
    options,
  );
  const faults = ts.getPreEmitDiagnostics(program);
  expect(ts.formatDiagnostics(faults, ts.createCompilerHost(options))).toBe('');
});

test.each(PROGRAMS.filter(({ kind }) => kind === 'js'))(
  '$name runs, and gives the values that it states',
  async ({ name, source }) => {
    const checked = source.replace(STATED_VALUE, 'assert.deepEqual($1, $2);');
    expect(checked).not.toContain('// =>');
    await run(process.execPath, save(name, `import assert from 'node:assert/strict';${checked}`));
  },
);
