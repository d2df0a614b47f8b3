import { FourlaneError } from '../errors.js';
import type { Engine } from '../runtime/engine.js';

/** A model's object in the engine, which ends by disposal or with the engine. */
export class Handle {
  private address: number;

  /** `created` is the result of the native call that makes the object. */
  constructor(
    private readonly host: Engine,
    created: number,
    private readonly destroy: (address: number) => void,
  ) {
    this.address = host.check(created);
    host.onShutdown.add(this.dispose);
  }

  /** Ask again after every `await`. */
  live(): number {
    if (this.address === 0) throw new FourlaneError('disposed', 'the model was disposed of');
    return this.address;
  }

  readonly dispose = (): void => {
    if (this.address === 0) return;
    this.destroy(this.address);
    this.host.onShutdown.delete(this.dispose);
    this.address = 0;
  };
}
