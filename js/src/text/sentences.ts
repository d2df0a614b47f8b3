// Cuts a text into the pieces that are translated one by one, and puts the translations back.

/** Part of a text, without white space at either end. */
export interface Piece {
  source: string;
  /** Where it starts in the text. */
  index: number;
}

/** A long line that stops in mid-sentence, before one that begins in lower case. */
const WRAPPED_LINE = /\r?\n(?<=[^\r\n]{40}\r?\n)(?<![.!?:;][ \t]*\r?\n)(?=[ \t]*\p{Ll})/gu;

/** Titles and initials, after which Unicode's rules would end a sentence. */
const ABBREVIATION =
  /(?:^|[\s(.])(?:Mrs?|Ms|Dr|Prof|St|Mt|Sra?|Mme|Mlle|Hr|Fr|Nr|vs|e\.g|i\.e|(?!I\.)\p{Lu})\. +$/u;

/** Where a sentence that is too long is cut, the best places first. */
const CUTS = [/[;:—]\s+|[；：]/gu, /,\s+|[，、]/gu, /\s+/gu, /.\p{M}*/gsu];

/** The end of a sentence in a script that puts no space after it. */
const UNSPACED_END = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\u3000-\u303f\uff00-\uffef]$/u;

function trimmed(source: string, index: number): Piece {
  return { source: source.trim(), index: index + source.length - source.trimStart().length };
}

/** Halves a piece until its parts fit. */
function* fitted(piece: Piece, fits: (source: string) => boolean): Generator<Piece> {
  const { source, index } = piece;
  if (!fits(source)) {
    const offCenter = (place: number): number => Math.abs(place / source.length - 0.5);
    for (const cut of CUTS) {
      const places = Array.from(source.matchAll(cut), (match) => match.index + match[0].length);
      const place = places.reduce((a, b) => (offCenter(b) < offCenter(a) ? b : a), 0);
      if (offCenter(place) > 0.4) continue;
      yield* fitted(trimmed(source.slice(0, place), index), fits);
      yield* fitted(trimmed(source.slice(place), index + place), fits);
      return;
    }
  }
  yield piece;
}

/** The sentences of a text, in parts where one does not fit. Those without a letter are left out. */
export function* piecesOf(text: string, fits: (source: string) => boolean): Generator<Piece> {
  // The rules hardly depend on the language, and should not on the host's.
  const segmenter = new Intl.Segmenter('en', { granularity: 'sentence' });
  const unwrapped = text.replace(WRAPPED_LINE, (lineBreak) => ' '.repeat(lineBreak.length));
  // The segmenter takes quadratic time, so it gets a line at a time.
  for (const { 0: line, index: lineStart } of unwrapped.matchAll(/.+/g)) {
    let start = lineStart;
    for (const { segment, index } of segmenter.segment(line)) {
      const end = lineStart + index + segment.length;
      if (end < lineStart + line.length && ABBREVIATION.test(segment)) continue;
      for (const piece of fitted(trimmed(text.slice(start, end), start), fits)) {
        if (/\p{L}/u.test(piece.source)) yield piece;
      }
      start = end;
    }
  }
}

/** The text with each piece replaced, and all that lies between the pieces as it was. */
export function replacePieces(text: string, pieces: (Piece & { text: string })[]): string {
  const parts: string[] = [];
  let end = 0;
  for (const { source, index, text: translation } of pieces) {
    const needsSpace = end > 0 && index === end && !UNSPACED_END.test(parts[parts.length - 1]);
    parts.push(needsSpace ? ' ' : text.slice(end, index), translation);
    end = index + source.length;
  }
  return parts.join('') + text.slice(end);
}
