const { execFileSync } = require('node:child_process');
const { existsSync, readdirSync } = require('node:fs');
const { dirname, join } = require('node:path');

const { exports: entryPoints } = require('../../package.json');
const { ISOLATION } = require('../support/browser.cjs');
const { BLOCKS, blocksOf, PAGES, read, ROOT } = require('./manual.cjs');

const pageAt = (wanted) => PAGES.find(({ path }) => path === wanted);

test('every block is of a kind that a test checks', () => {
  const checked = blocksOf('js', 'js bundler-only', 'cpp', 'cmake', 'sh', 'json', 'http');
  expect(BLOCKS.filter((block) => !checked.includes(block))).toEqual([]);
});

test.each(blocksOf('json'))('$path, line $line, is JSON', ({ code }) => {
  expect(JSON.parse(code)).toEqual(expect.any(Object));
});

test.each(blocksOf('http'))("$path, line $line, has the browser tests' headers", ({ code }) => {
  const headers = code.trim().split('\n');
  expect(Object.fromEntries(headers.map((header) => header.split(': ')))).toEqual(ISOLATION);
});

test.each(PAGES)('the links of $path lead somewhere', ({ path, links }) => {
  const isBroken = (link) => {
    const [file, anchor] = link.split('#');
    const target = file === '' ? path : join(dirname(path), file);
    if (anchor === undefined) return !existsSync(join(ROOT, target));
    // As GitHub names a heading.
    const anchorOf = (heading) =>
      heading
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-');
    return !pageAt(target)?.headings.map(anchorOf).includes(anchor);
  };
  expect(links.filter((link) => !link.startsWith('https:') && isBroken(link))).toEqual([]);
});

test.each(PAGES)('the files that $path names exist', ({ spans }) => {
  const paths = spans
    .map((span) =>
      /^(?!cpp|bindings|tests)\w+\/[\w/]+\.(h|cpp)$/.test(span) ? `cpp/${span}` : span,
    )
    .filter((span) => /^(cpp|js|tests|examples|bindings)\/[\w./-]+$/.test(span));
  expect(paths.filter((path) => !existsSync(join(ROOT, path)))).toEqual([]);
});

test('the README leads to every page of the manual', () => {
  const manual = PAGES.map(({ path }) => path).filter((path) => path.startsWith('docs/'));
  expect(pageAt('README.md').links).toEqual(expect.arrayContaining(manual));
});

test("the names that the pages give are Fourlane's and TF.js's own", () => {
  const modules = {
    fl: require('fourlane'),
    nn: require('fourlane/nn'),
    optim: require('fourlane/optim'),
    tf: { ...require('@tensorflow/tfjs-core'), ...require('@tensorflow/tfjs-layers') },
  };
  const text = PAGES.flatMap(({ spans }) => spans).join(' ');
  const names = text.match(/(?<![\w./])(fl|nn|optim|tf)(\.\w+)+/g);
  const find = (name) => name.split('.').reduce((owner, key) => owner?.[key], modules);
  expect(names.filter((name) => find(name) === undefined)).toEqual([]);
});

test('the table of errors has a row for each code', () => {
  const declared = /ENGINE_ERROR_CODES.*'(?=;)/s.exec(read('dist/types/errors.d.ts'))[0];
  const rows = read('docs/limits.md').match(/(?<=^\| `)(?!code)[a-z_]+(?=` +\|)/gm);
  expect(rows.sort()).toEqual(declared.match(/(?<=["'])[a-z_]+(?=["'])/g).sort());
});

test('the API reference has every entry point, and a comment on every name', () => {
  execFileSync('npm', ['run', '--silent', 'docs:api'], { cwd: ROOT, encoding: 'utf8' });
  // `fourlane/inline` has the names of the main one.
  const entries = Object.keys(entryPoints).filter((name) => /^\.(\/(?!inline)\w+)?$/.test(name));
  expect(readdirSync(join(ROOT, 'build/public/api/modules'))).toEqual(
    expect.arrayContaining(
      entries.map((name) => `fourlane${name.slice(1).replace('/', '_')}.html`),
    ),
  );
});
