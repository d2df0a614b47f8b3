// Every Markdown page of the project, parsed.

const { execFileSync } = require('node:child_process');
const { readFileSync } = require('node:fs');
const { join } = require('node:path');

const MarkdownIt = require('markdown-it');

const ROOT = join(__dirname, '../..');

const read = (path) => readFileSync(join(ROOT, path), 'utf8');

function parse(path) {
  const tokens = new MarkdownIt({ html: true }).parse(read(path), {});
  const inline = tokens.flatMap(({ children }) => children ?? []);
  return {
    path,
    // `kind` is all that follows the opening fence, and `line` is that fence's number.
    blocks: tokens
      .filter(({ type }) => type === 'fence' || type === 'code_block')
      .map(({ info, content, map }) => ({ path, kind: info, code: content, line: map[0] + 1 })),
    spans: inline.filter(({ type }) => type === 'code_inline').map(({ content }) => content),
    links: inline.flatMap((token) => token.attrGet('href') ?? token.attrGet('src') ?? []),
    headings: tokens
      .filter((_, i) => tokens[i - 1]?.type === 'heading_open')
      .map(({ children }) => children.map(({ content }) => content).join('')),
  };
}

const PAGES = execFileSync('git', ['ls-files', '-co', '--exclude-standard', '*.md'], {
  cwd: ROOT,
  encoding: 'utf8',
})
  .trim()
  .split('\n')
  .map(parse);

const BLOCKS = PAGES.flatMap(({ blocks }) => blocks);

const blocksOf = (...kinds) => BLOCKS.filter(({ kind }) => kinds.includes(kind));

/** How a sample states a value, which is then checked: `statement; // => value`. */
const STATED_VALUE = /^(.*); +\/\/ => (.*)$/gm;

module.exports = { BLOCKS, blocksOf, PAGES, read, ROOT, STATED_VALUE };
