import * as z from 'zod';
import { Mutex } from '../base/async.js';
import type { State } from '../state/state.js';
import { numbered, PURGES_PREFIX, userHash } from './format.js';
import { type ObjectStore, readJson, toJson } from './object-store.js';

const entry = z.object({ user: z.string() });

const keyOf = (number: number) => `${PURGES_PREFIX}${numbered(number)}.json`;

interface Reader {
  /** Every User for whom this daemon holds any data. */
  knownUsers(): string[];
  /** Called once for each purge of such a User by another daemon. */
  onPurged(userId: string): void;
}

/**
 * Tells the daemons on a store about each other's purges. Entries are numbered without gaps, so polling for a new entry
 * takes one request.
 */
export class PurgeLog {
  readonly #store: ObjectStore;
  readonly #state: State;
  readonly #reader: Reader;
  readonly #mutex = new Mutex();

  constructor(store: ObjectStore, state: State, reader: Reader) {
    this.#store = store;
    this.#state = state;
    this.#reader = reader;
  }

  append(userId: string): Promise<void> {
    return this.#mutex.run(async () => {
      do await this.#readNew();
      while (!(await this.#store.create(keyOf(this.#next), toJson({ user: userHash(userId) }))));
      this.#advance();
    });
  }

  read(): Promise<void> {
    return this.#mutex.run(() => this.#readNew());
  }

  /** The purged Users whose data this daemon has yet to delete. The list survives a restart. */
  due(): string[] {
    const rows = this.#state.all<{ user_id: string }>('SELECT user_id FROM purges_due');
    return rows.map((row) => JSON.parse(row.user_id));
  }

  markDone(userId: string): void {
    this.#state.run('DELETE FROM purges_due WHERE user_id = ?', JSON.stringify(userId));
  }

  async #readNew(): Promise<void> {
    let byHash: Map<string, string> | undefined;
    for (;;) {
      const found = await readJson(this.#store, keyOf(this.#next), entry);
      if (!found) return;
      byHash ??= new Map(this.#reader.knownUsers().map((userId) => [userHash(userId), userId]));
      const userId = byHash.get(found.user);
      if (userId !== undefined) {
        this.#reader.onPurged(userId);
        this.#state.run('INSERT OR IGNORE INTO purges_due VALUES (?)', JSON.stringify(userId));
      }
      this.#advance();
    }
  }

  get #next(): number {
    return this.#state.one<{ next: number }>('SELECT purges_read + 1 AS next FROM store').next;
  }

  #advance(): void {
    this.#state.run('UPDATE store SET purges_read = purges_read + 1');
  }
}
