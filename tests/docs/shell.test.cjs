// A `fourlane` command in a block is run. Any other, also within a sentence, is checked against what it names.

const { existsSync } = require('node:fs');
const { join } = require('node:path');

const { bin, name, scripts, version } = require('../../package.json');
const { blocksOf, PAGES, read, ROOT } = require('./manual.cjs');
const { useStandIns } = require('./stand-ins.cjs');

const { run } = useStandIns();
const COMMAND = join(ROOT, bin.fourlane);

const optionsIn = (text) => text.match(/(?<![\w-])--?[a-z][\w-]*/gi) ?? [];
const expectFile = (path) => expect([path, existsSync(join(ROOT, path))]).toEqual([path, true]);

/** The files that scripts run declare their options as keys, or as strings. */
function checkScript(script, rest) {
  expect(Object.keys(scripts)).toContain(script);
  const source = (scripts[script].match(/[\w/-]+\.[cm]js/g) ?? []).map(read).join('');
  for (const option of optionsIn(rest.join(' ')))
    expect(source).toMatch(new RegExp(`'${option}'|\\b${option.slice(2)}'?: \\{`));
}

async function checkOptions(words, ...help) {
  const known = optionsIn(await run(...help));
  expect(optionsIn(words.join(' ')).filter((option) => !known.includes(option))).toEqual([]);
}

/** What is not in lower case stands for any command. */
function checkFourlane([command = 'COMMAND', ...rest]) {
  const name = /^[a-z]/.test(command) ? command : 'cache';
  return checkOptions(rest, process.execPath, COMMAND, name, '--help');
}

function checkCMake(program, words) {
  const variables = words.flatMap((word) => /^-D(FOURLANE\w+)/.exec(word)?.[1] ?? []);
  for (const variable of variables) expect(read('CMakeLists.txt')).toContain(`option(${variable} `);
  if (words.includes('-S')) expectFile(words[words.indexOf('-S') + 1]);
  const others = words.filter((word) => !word.startsWith('-D'));
  // The help of these modes is not in the general one.
  if (['--build', '--install'].includes(words[0])) return undefined;
  return checkOptions(others, program, '--help');
}

/** By how a command begins. */
const CHECKS = {
  'npm run': ([script, ...rest]) => checkScript(script, rest),
  'npm start': (rest) => checkScript('start', rest),
  'npm test': (rest) => checkScript('test', rest),
  // tests/package/install.test.cjs installs in the README's two ways.
  'npm pack': (rest) => expect(optionsIn(rest.join(' '))).toEqual([]),
  'npm install': ([source]) =>
    expect([`./${name}-${version}.tgz`, `git+file:///path/to/${name}`]).toContain(source),
  'npx vite build': ([folder]) => expectFile(`${folder}/vite.config.mjs`),
  'npx jest': ([folder]) => expectFile(folder),
  'npx fourlane': checkFourlane,
  fourlane: checkFourlane,
  node: (words) => {
    for (const path of words.filter((word) => /\.[cm]js$/.test(word)))
      expectFile(path.replace(`node_modules/${name}/`, ''));
  },
  cmake: (words) => checkCMake('cmake', words),
  ctest: (words) => checkCMake('ctest', words),
};

const kindOf = (command) =>
  Object.keys(CHECKS).find((start) => `${command} `.startsWith(`${start} `));

function check(command) {
  const kind = kindOf(command);
  if (kind === undefined) throw new Error(`there is no check for "${command}"`);
  return CHECKS[kind](command.slice(kind.length).match(/\S+/g) ?? []);
}

/** An indented line goes on from the one before it. */
const commandsIn = (code) =>
  code
    .replace(/ +#.*/g, '')
    .replace(/\n +/g, ' ')
    .trim()
    .split(/\n| && /);

test.each(blocksOf('sh').flatMap(({ code }) => commandsIn(code)))('%s', async (command) => {
  if (kindOf(command) !== 'npx fourlane') return check(command);
  const line = command.replace('npx fourlane', '"$0" "$1"');
  return run('sh', '-c', `echo Two. | ${line}`, process.execPath, COMMAND);
});

const SPANS = new Set(PAGES.flatMap(({ spans }) => spans));
const isCommand = (span) => /^(npm|npx|node|cmake|ctest|fourlane) \S/.test(span);
test.each([...SPANS].filter(isCommand))('in a sentence: %s', async (span) => {
  await check(span);
});

test("the command's page names only options that it has", async () => {
  const commands = (await run(process.execPath, COMMAND, '--help')).match(/(?<=^ {2})\w+/gm);
  const helps = await Promise.all(
    commands.map((name) => run(process.execPath, COMMAND, name, '-h')),
  );
  const known = ['--version', ...optionsIn(helps.join(''))];
  const page = PAGES.find(({ path }) => path === 'docs/command.md');
  expect(optionsIn(page.spans.join(' ')).filter((option) => !known.includes(option))).toEqual([]);
  expect(commands.filter((name) => !page.headings.join(' ').includes(name))).toEqual([]);
});
