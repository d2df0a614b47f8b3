/** Begins an escape. Unicode keeps this code point for a program's own use. */
const ESCAPE = '\ufdd0';
const ESCAPED = new RegExp(`${ESCAPE}([0-9a-f]{4})`, 'g');

function literal(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
}

/** Tokens that are found in a text before the rest is cut into words. */
export class WholeTokens {
  private readonly texts: string[];
  private readonly pattern: RegExp;
  private readonly starts: RegExp;

  constructor(private readonly ids: ReadonlyMap<string, number>) {
    this.texts = [...ids.keys()].sort((a, b) => b.length - a.length);
    const any = this.texts.map(literal).join('|') || '(?!)';
    this.pattern = new RegExp(`(${any})`);
    this.starts = new RegExp(`(?=${ESCAPE}|${any})`, 'g');
  }

  /** The ids of these tokens, and the runs of text between them. */
  split(text: string): (string | number)[] {
    return text
      .split(this.pattern)
      .filter(Boolean)
      .map((part) => this.ids.get(part) ?? part);
  }

  /** Hides these tokens from `split`, also one that whatever follows the text might complete. */
  escape(text: string): string {
    const hidden = new Set(Array.from(text.matchAll(this.starts), ({ index }) => index));
    // Templates often trim a message.
    const trimmed = text.trimEnd();
    const reach = Math.min(trimmed.length, this.texts.at(0)?.length ?? 0);
    for (let length = 1; length <= reach; length++) {
      const tail = trimmed.slice(-length);
      if (this.texts.some((token) => token.startsWith(tail))) hidden.add(trimmed.length - length);
    }
    if (hidden.size === 0) return text;
    return text.replace(/[^]/g, (unit, index: number) =>
      hidden.has(index) ? ESCAPE + unit.charCodeAt(0).toString(16).padStart(4, '0') : unit,
    );
  }
}

export function unescapeTokens(text: string): string {
  return text.replace(ESCAPED, (_, code: string) => String.fromCharCode(parseInt(code, 16)));
}
