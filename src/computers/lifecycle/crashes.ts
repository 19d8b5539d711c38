import { MINUTE_MS, SECOND_MS } from '../../base/units.js';
import { ComputerError } from '../../protocol/errors.js';
import type { Loss } from '../../protocol/methods/computer.js';

/** A backend that lasts this long was not part of a loop. */
const STABLE_MS = MINUTE_MS;

/** From this many early ends in a row, the next start waits: at first so long, then twice as long each time. */
const LOOP_CRASHES = 3;
const BACKOFF_MS = { first: 5 * SECOND_MS, longest: 5 * MINUTE_MS };

/** Keeps a Computer whose backends keep ending from being started again and again. */
export class Crashes {
  #count = 0;
  #startedAt = -Infinity;
  #last?: { loss: Loss; retryAt: number };

  /** Until a start that came when it was due would have proved stable. */
  isLooping(now = Date.now()): boolean {
    return this.#last !== undefined && now < this.#last.retryAt + STABLE_MS;
  }

  /** Throws if it is too early. */
  beforeStart(now = Date.now()): void {
    if (this.#last && now < this.#last.retryAt) {
      const wait = Math.ceil((this.#last.retryAt - now) / SECOND_MS);
      const message = `The Computer has crashed ${this.#count} times in a row, and is not started for ${wait} s. ${this.#last.loss.detail}`;
      throw new ComputerError('provider-unavailable', message, {
        reason: 'crash_loop',
        hint: '`computer.rebind` tries at once.',
      });
    }
    this.#startedAt = now;
  }

  note(loss: Loss, now = Date.now()): void {
    const isEarly = loss.cause === 'start-failed' || now - this.#startedAt < STABLE_MS;
    this.#count = isEarly ? this.#count + 1 : 0;
    const waitMs = Math.min(BACKOFF_MS.first * 2 ** (this.#count - LOOP_CRASHES), BACKOFF_MS.longest);
    this.#last = this.#count < LOOP_CRASHES ? undefined : { loss, retryAt: now + waitMs };
  }

  reset(): void {
    this.#count = 0;
    this.#last = undefined;
  }
}
