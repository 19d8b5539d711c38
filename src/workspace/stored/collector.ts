import type { Logger } from 'pino';
import { delay, Mutex, untilAborted } from '../../base/async.js';
import { MINUTE_MS } from '../../base/units.js';
import { ComputerError } from '../../protocol/errors.js';
import type { Result } from '../../protocol/methods.js';
import type { State } from '../../state/state.js';
import type { ObjectStore } from '../../stores/object-store.js';
import { isDisplaced } from '../../stores/ownership.js';
import { collect } from './collect.js';
import type { Retention } from './expiry.js';
import type { UserStores } from './user-stores.js';

const POLL_MS_MAX = 10 * MINUTE_MS;

interface CollectorOptions {
  state: State;
  store: ObjectStore;
  users: UserStores;
  retention: Retention;
  collectIntervalMs: number;
  log: Logger;
}

/**
 * Collects garbage for the Users that this daemon owns, one User at a time. The time of each User's last collection
 * survives a restart.
 */
export class Collector {
  readonly #options: CollectorOptions;
  readonly #mutex = new Mutex();

  constructor(options: CollectorOptions) {
    this.#options = options;
  }

  collect(userId: string): Promise<Result<'store.collect'>> {
    const { state, users, retention } = this.#options;
    return this.#mutex.run(() => {
      // Collecting claims the User, so it would take an unknown User from the daemon that owns them.
      if (state.all('SELECT 1 FROM owned_users WHERE user_id = ?', JSON.stringify(userId)).length === 0)
        throw new ComputerError('not-found', 'This daemon has never written for this User.');
      state.run('UPDATE owned_users SET collected_at = ? WHERE user_id = ?', Date.now(), JSON.stringify(userId));
      return collect(users.of(userId), retention);
    });
  }

  /** Resolves once no collection is under way. None begins until `resumed` aborts. */
  suspend(resumed: AbortSignal): Promise<void> {
    return new Promise((suspended) => {
      void this.#mutex.run(() => {
        suspended();
        return untilAborted(resumed).catch(() => {});
      });
    });
  }

  /** Runs until `signal` aborts. */
  async run(signal: AbortSignal): Promise<void> {
    const { state, store, collectIntervalMs, log } = this.#options;
    const warn = (err: unknown) => signal.aborted || isDisplaced(err) || log.warn({ err }, 'collection failed');
    for (
      let sweptAt = 0;
      !signal.aborted;
      await delay(Math.min(collectIntervalMs, POLL_MS_MAX), signal).catch(() => {})
    ) {
      const before = Date.now() - collectIntervalMs;
      const due = state.all<{ user_id: string }>('SELECT user_id FROM owned_users WHERE collected_at <= ?', before);
      for (const { user_id } of due) if (!signal.aborted) await this.collect(JSON.parse(user_id)).catch(warn);
      if (sweptAt > before) continue;
      sweptAt = Date.now();
      await store.sweep().catch(warn);
    }
  }
}
