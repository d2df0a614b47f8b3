/** Runs pieces of async work one after another. */
export class Turns {
  private last: Promise<unknown> = Promise.resolve();

  take<T>(work: () => T | Promise<T>): Promise<T> {
    const turn = this.last.then(work);
    // Keeps neither the failure nor the result.
    const forget = (): void => undefined;
    this.last = turn.then(forget, forget);
    return turn;
  }
}
