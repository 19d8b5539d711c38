import { randomBytes } from 'node:crypto';
import { MINUTE_MS } from '../base/units.js';
import { invalidField } from '../protocol/errors.js';
import { History } from '../state/history.js';
import type { State } from '../state/state.js';

const LIFETIME_MS = 15 * MINUTE_MS;

/** The most unused challenges that a Computer may have. Past this, the oldest becomes invalid. */
const OPEN_MAX = 1000;

/**
 * Nonces that prove a receipt to be fresh. Each is valid for a single check, and only for the User it was issued for.
 */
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
