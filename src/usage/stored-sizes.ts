import type { State } from '../state/state.js';
import { userPrefix } from '../stores/format.js';
import type { ObjectStore } from '../stores/object-store.js';
import { USAGE_KEPT_MS } from './ledger.js';

interface Size {
  fromMs: number;
  checkedMs: number;
  bytes: number;
}

/** How much each User has had in the store. A row stands until the next, which is written only for a change. */
export class StoredSizes {
  readonly #state: State;
  readonly #store: ObjectStore;

  constructor(state: State, store: ObjectStore) {
    this.#state = state;
    this.#store = store;
  }

  at(userId: string, time = Number.MAX_SAFE_INTEGER): Size | undefined {
    const query = `SELECT from_ms AS fromMs, checked_ms AS checkedMs, bytes FROM stored_sizes
      WHERE user_id = ? AND from_ms <= ? ORDER BY from_ms DESC LIMIT 1`;
    return this.#state.all<Size>(query, JSON.stringify(userId), time)[0];
  }

  /** A new size counts from `changedAt`. `isStillWanted` is asked once the store has answered. */
  async measure(userId: string, changedAt: number, isStillWanted: () => boolean): Promise<void> {
    const [user, now] = [JSON.stringify(userId), Date.now()];
    const bytes = (await this.#store.list(userPrefix(userId))).reduce((sum, { size }) => sum + size, 0);
    if (!isStillWanted()) return;
    const latest = this.at(userId);
    const fromMs = latest?.bytes === bytes ? latest.fromMs : Math.max(changedAt, (latest?.checkedMs ?? 0) + 1);
    this.#state.unflushed(() => {
      this.#state.run('INSERT OR REPLACE INTO stored_sizes VALUES (?, ?, ?, ?)', user, fromMs, now, bytes);
      this.#state.run('DELETE FROM stored_sizes WHERE user_id = ? AND checked_ms < ?', user, now - USAGE_KEPT_MS);
    });
  }

  forget(userId: string): void {
    this.#state.run('DELETE FROM stored_sizes WHERE user_id = ?', JSON.stringify(userId));
  }
}
