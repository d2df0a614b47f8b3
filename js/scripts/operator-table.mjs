// Writes docs/operators.md from the tables in cpp/formats/onnx. With --check, it only fails if that
// page is out of date.

import { readdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';

import { format, resolveConfig } from 'prettier';

import { readJson, ROOT } from './shell.mjs';

const SOURCES = 'cpp/formats/onnx';
const PAGE = join(ROOT, 'docs/operators.md');
const OLDEST_OPSET = 7;

/** @param {string} path */
const read = (path) => readFile(join(ROOT, path), 'utf8');

const standard = /** @type {{ opset: number, operators: Record<string, number> }} */ (
  readJson('tests/fixtures/onnx_operators.json')
);

/** @type {Map<string, string>} The file that lowers each operator. */
const files = new Map();
for (const file of await readdir(join(ROOT, SOURCES))) {
  const table = /Lowering kTable\[\] = \{.*?\};/s.exec(await read(`${SOURCES}/${file}`));
  for (const [, name] of table?.[0].matchAll(/\{"([\w.]+)",/g) ?? []) files.set(name, file);
}

/** @param {string} name */
const link = (name) => `[${files.get(name) ?? ''}](../${SOURCES}/${files.get(name) ?? ''})`;

const names = [...files.keys()].sort();
const standardRows = names
  .filter((name) => name in standard.operators)
  .map(
    (name) => `| ${name} | ${Math.max(standard.operators[name], OLDEST_OPSET)} | ${link(name)} |`,
  );
const otherRows = names
  .filter((name) => !(name in standard.operators))
  .map((name) => `| ${name} | ${link(name)} |`);
const missing = Object.keys(standard.operators).filter((name) => !files.has(name));

const text = `<!-- Written by js/scripts/operator-table.mjs. -->

# ONNX operators

Fourlane loads opsets ${OLDEST_OPSET} to ${standard.opset}, and gives each operator the meaning that it has in the model's opset.
\`npm run conformance\` checks them against ONNX's own cases; see [development](development.md#conformance).

## What is refused

Each of these is an error at load that names the cause.

- These operators of the default domain: ${missing.join(', ')}.
- Every operator of another domain that is not listed below, which includes all of \`ai.onnx.ml\` and the training domains.
- Tensors that are sparse, or hold strings, complex numbers, 8-bit or 4-bit floats, or 2-bit integers.
- Any attribute, value of an attribute or output that Fourlane does not implement. None is ignored or guessed.

## Where ONNX Runtime differs

A ConvTranspose with SAME padding gives the specification's size, the input's times the stride, also where
the kernel is shorter than the stride. ONNX Runtime's result is then shorter.

## Random operators

Each node has its own stream, which goes on from one run to the next. With a \`seed\` it is the same at every load
and on every host, but it is not the stream of any other runtime.

## The default domain

| Operator | From opset | Source |
|---|---|---|
${standardRows.join('\n')}

## ONNX Runtime's own

| Operator | Source |
|---|---|
${otherRows.join('\n')}
`;

const page = await format(text, { ...(await resolveConfig(PAGE)), filepath: PAGE });
if (!process.argv.includes('--check')) await writeFile(PAGE, page);
else if (page !== (await readFile(PAGE, 'utf8')))
  throw new Error('docs/operators.md is out of date; run `npm run docs:operators`');
