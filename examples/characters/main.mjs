// Trains a small transformer to continue a text, a character at a time.

import * as fl from 'fourlane';

import { fail, printable } from '../common/terminal.mjs';
import { createModel, evaluate, sample, STEPS, train } from './model.mjs';
import { loadText } from './text.mjs';

const USAGE = 'usage: node examples/characters/main.mjs text.txt';
const REPORT_EVERY = 50;
const SAMPLE_LENGTH = 300;

/** @param {string[]} args */
async function main(args) {
  if (args[0] === '--help' || args[0] === '-h') {
    console.log(USAGE);
    return;
  }
  if (args.length !== 1) throw new Error(USAGE);
  await fl.init();
  fl.seed(0);
  const { alphabet, training, validation } = await loadText(args[0]);
  console.log(`${training.size + validation.size} characters, of ${alphabet.length} kinds.`);

  const model = createModel(alphabet.length);
  for (const step of train(model, training)) {
    if (step % REPORT_EVERY !== 0) continue;
    const loss = evaluate(model, validation);
    console.log(`Step ${step} of ${STEPS}: validation loss ${loss.toFixed(4)}`);
  }

  const text = sample(model, SAMPLE_LENGTH)
    .map((id) => alphabet[id])
    .join('');
  console.log(`\n${printable(text)}`);
}

main(process.argv.slice(2)).catch(fail);
