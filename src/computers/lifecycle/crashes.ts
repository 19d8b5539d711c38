import { MINUTE_MS, SECOND_MS } from '../../base/units.js';
import { ComputerError } from '../../protocol/errors.js';
import type { Loss } from '../../protocol/methods/computer.js';

/** A backend that lasts this long resets the count of crashes. */
const STABLE_MS = MINUTE_MS;

/** After this many early crashes in a row, the next start waits. The wait doubles with each further crash. */
const LOOP_CRASHES = 3;
const BACKOFF_MS = { first: 5 * SECOND_MS, longest: 5 * MINUTE_MS };

/** Backs off the restarts of a Computer whose backends keep crashing. */
export class Crashes {
  #count = 0;
  #startedAt = -Infinity;
  #last?: { loss: Loss; retryAt: number };

  /** True during the back-off, and for `STABLE_MS` after it, which a new backend needs to prove stable. */
  isLooping(now = Date.now()): boolean {
    return this.#last !== undefined && now < this.#last.retryAt + STABLE_MS;
  }

  /** Throws during the back-off. */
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
