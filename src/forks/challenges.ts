import { randomBytes } from 'node:crypto';
import { MINUTE_MS } from '../base/units.js';
import { invalidField } from '../protocol/errors.js';
import { History } from '../state/history.js';
import type { State } from '../state/state.js';

const LIFETIME_MS = 15 * MINUTE_MS;

/** Past this a Computer's oldest is void. */
const OPEN_MAX = 1000;

/** Values that show a receipt to be fresh. Each is good for one check of one User's. */
export class Challenges {
  readonly #open: History<{ expiresAt: string }>;

  constructor(state: State, computerId: string) {
    this.#open = new History(state, computerId, 'challenge', OPEN_MAX);
  }

  issue(now = Date.now()): { challenge: string; expiresAt: string } {
    const challenge = randomBytes(16).toString('hex');
    return { challenge, ...this.#open.put(challenge, { expiresAt: new Date(now + LIFETIME_MS).toISOString() }) };
  }

  spend(challenge: string, now = Date.now()): void {
    const open = this.#open.find(challenge);
    this.#open.delete(challenge);
    if (!open || Date.parse(open.expiresAt) <= now)
      throw invalidField('challenge', 'is unknown, has been used, or has expired');
  }
}
