import { Mutex } from '../base/async.js';
import type { LastSeen } from './last-seen.js';

/**
 * Puts the calls of one conversation in order, and tells where the model's turns end. Anthropic's SDK does not say, but it
 * serialises the tools' definitions into each request.
 */
export class Turns {
  readonly #lastSeen: LastSeen;
  readonly #calls = new Mutex();
  #hasRun = false;
  /** `once`: the definitions have been read, but not since a call, so a loop may be sending a copy of them. */
  #requests: 'none' | 'once' | 'each' = 'none';

  constructor(lastSeen: LastSeen) {
    this.#lastSeen = lastSeen;
  }

  /** A request to the model is being made, with the answers to all its calls so far. */
  noteRequest(): void {
    if (this.#calls.isBusy) return;
    this.#requests = this.#hasRun ? 'each' : 'once';
    this.#lastSeen.readAll();
  }

  /** The runner starts the calls of a turn together, whatever their tools, and the model meant them in order. */
  run<T>(call: () => Promise<T>): Promise<T> {
    // Without a model, whoever makes a call has had the answers to those that are over.
    if (this.#requests === 'none' && !this.#calls.isBusy) this.#lastSeen.readAll();
    this.#hasRun = true;
    return this.#calls.run(call).finally(() => {
      // A loop goes from one call of a turn to the next at once, but cannot ask the model without waiting.
      if (this.#requests === 'once') setImmediate(() => this.#calls.isBusy || this.#lastSeen.readAll());
    });
  }
}
