import * as fl from 'fourlane';

import { readText } from '../common/terminal.mjs';

/** A tenth of this must hold a window of the model's context, and the character after it. */
const MIN_CHARACTERS = 1000;

/**
 * Numbers the code points of a file, and holds out its last tenth.
 * @param {string} path
 */
export async function loadText(path) {
  const text = await readText(path);
  const alphabet = [...new Set(text)];
  const idOf = new Map(alphabet.map((character, id) => [character, id]));
  const ids = new Int32Array(text.length);
  let count = 0;
  for (const character of text) ids[count++] = idOf.get(character) ?? 0;
  if (count < MIN_CHARACTERS)
    throw new Error(
      `${path} is too short: it has ${count} characters, and needs ${MIN_CHARACTERS}`,
    );
  const cut = count - Math.floor(count / 10);
  return {
    alphabet,
    training: fl.tensor(ids.subarray(0, cut)),
    validation: fl.tensor(ids.subarray(cut, count)),
  };
}
