// Names come from files, and must not reach a terminal as control codes.

function escaped(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}

/** For a name, which must keep to its line. */
export function printable(name: string): string {
  return name.replace(/\p{Cc}/gu, escaped);
}

export function printableLines(text: string): string {
  return text.replace(/\r(?=\n)/g, '').replace(/(?![\n\t])\p{Cc}/gu, escaped);
}
