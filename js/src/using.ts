/** Hosts without `using` get the symbol that compilers fall back on. */
export const DISPOSE = (Symbol.dispose as symbol | undefined) ?? Symbol.for('Symbol.dispose');

/** Lets `using` call the `dispose` of a class. */
export function allowUsing(prototype: { dispose(): void }): void {
  Object.assign(prototype, {
    [DISPOSE](this: typeof prototype) {
      this.dispose();
    },
  });
}
