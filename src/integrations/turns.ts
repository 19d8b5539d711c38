import { Mutex } from '../base/async.js';
import type { LastSeen } from './last-seen.js';

/**
 * Runs the tool calls of one conversation in order, and detects where the model's turns end. Anthropic's SDK does not
 * report that. But it serialises the tools' definitions into each request, so a read of a definition marks a new turn.
 */
export class Turns {
  readonly #lastSeen: LastSeen;
  readonly #calls = new Mutex();
  #hasRun = false;
  /**
   * When the tools' definitions have been read:
   * - `none`: never, so no model is driving the tools.
   * - `once`: only before the first call, so the agent loop may be sending a copy of them.
   * - `each`: after a call too, so every request is taken to read them.
   */
  #requests: 'none' | 'once' | 'each' = 'none';

  constructor(lastSeen: LastSeen) {
    this.#lastSeen = lastSeen;
  }

  /** Called when a request to the model is being built. The request carries the answers to all calls so far. */
  noteRequest(): void {
    if (this.#calls.isBusy) return;
    this.#requests = this.#hasRun ? 'each' : 'once';
    this.#lastSeen.readAll();
  }

  /** The SDK's runner starts all calls of a turn at once, across tools, but the model meant them to run in order. */
  run<T>(call: () => Promise<T>): Promise<T> {
    // Without a model, the caller is a program, which has already seen the answers to its finished calls.
    if (this.#requests === 'none' && !this.#calls.isBusy) this.#lastSeen.readAll();
    this.#hasRun = true;
    return this.#calls.run(call).finally(() => {
      // An agent loop runs the calls of one turn back to back, but must wait for I/O to ask the model. So if no call is
      // running at the next turn of the event loop, the model's turn has ended.
      if (this.#requests === 'once') setImmediate(() => this.#calls.isBusy || this.#lastSeen.readAll());
    });
  }
}
