/** Holds back text for as long as it may be the start of a stop string. */
export class StopStrings {
  isFound = false;
  private held = '';

  constructor(private readonly stops: readonly string[]) {}

  /** Gives the text that is now known to come before any stop string. */
  pass(text: string, isLast: boolean): string {
    const all = this.held + text;
    const found = this.stops.map((stop) => all.indexOf(stop)).filter((index) => index >= 0);
    this.isFound = found.length > 0;
    let end = Math.min(all.length, ...found);
    if (!this.isFound && !isLast) {
      end = 0;
      while (end < all.length && !this.beginsStop(all.slice(end))) end++;
    }
    this.held = all.slice(end);
    return all.slice(0, end);
  }

  private beginsStop(text: string): boolean {
    return this.stops.some((stop) => stop.startsWith(text));
  }
}
