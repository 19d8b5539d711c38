import * as z from 'zod';
import { Serial } from '../protocol/async.js';
import { ComputerError } from '../protocol/errors.js';
import type { State } from '../state/state.js';
import { numbered, numberOf, userPrefix } from './format.js';
import { type ObjectStore, readJson, toJson } from './object-store.js';

const ATTEMPTS_MAX = 10;

export const ownerRecord = z.object({ userId: z.string(), instanceId: z.string(), claimedAt: z.string() });

export function isDisplaced(error: unknown): boolean {
  return error instanceof ComputerError && error.reason === 'displaced';
}

export function displaced(): ComputerError {
  return new ComputerError('conflict', 'Another daemon on this store has taken this User over.', {
    reason: 'displaced',
    hint: 'Call that daemon, or take the User back with `computer.assign`.',
  });
}

/**
 * One daemon's right to write for one User. Claims are numbered records that are written only if their number is free,
 * and the highest one holds. Its number is the epoch. Each run of a daemon makes a claim of its own.
 */
export class Tenure {
  readonly #store: ObjectStore;
  readonly #owners: Ownership;
  readonly #userId: string;
  readonly #prefix: string;
  readonly #claims = new Serial();
  #epoch?: number;
  isLost = false;

  constructor(store: ObjectStore, owners: Ownership, userId: string) {
    this.#store = store;
    this.#owners = owners;
    this.#userId = userId;
    this.#prefix = `${userPrefix(userId)}owners/`;
  }

  /** Resolves to the epoch. It takes the User from another daemon, unless that one took it from this. */
  async claim(): Promise<number> {
    if (this.isLost) throw displaced();
    return this.#epoch ?? this.#claims.run(async () => this.#epoch ?? this.#claim({ always: false }));
  }

  /** As `claim`, but asks the store whether the claim still holds. */
  async confirm(): Promise<number> {
    const epoch = await this.claim();
    if (!(await this.#store.has(this.#keyOf(epoch + 1)))) return epoch;
    if (this.#epoch === epoch) this.#lose();
    throw displaced();
  }

  async takeBack(): Promise<number> {
    return this.confirm().catch((error: unknown) => {
      if (!isDisplaced(error)) throw error;
      return this.#claims.run(() => this.#claim({ always: true }));
    });
  }

  async #claim({ always }: { always: boolean }): Promise<number> {
    const { instanceId } = this.#owners;
    for (let attempt = 0; attempt < ATTEMPTS_MAX; attempt++) {
      const newest = (await this.#store.list(this.#prefix)).at(-1);
      if (newest && !always && this.#owners.hasOwned(this.#userId)) {
        if ((await readJson(this.#store, newest.key, ownerRecord))?.instanceId !== instanceId) {
          this.#lose();
          throw displaced();
        }
      }
      const epoch = (newest ? numberOf(newest.key) : 0) + 1;
      const record = { userId: this.#userId, instanceId, claimedAt: new Date().toISOString() };
      if (!(await this.#store.create(this.#keyOf(epoch), toJson(record)))) continue;
      this.#owners.remember(this.#userId);
      this.#epoch = epoch;
      this.isLost = false;
      return epoch;
    }
    throw new ComputerError('provider-unavailable', 'Other daemons keep claiming this User.');
  }

  #lose(): void {
    if (this.isLost) return;
    this.isLost = true;
    this.#owners.onDisplaced(this.#userId);
  }

  #keyOf(epoch: number): string {
    return `${this.#prefix}${numbered(epoch)}.json`;
  }
}

/** The Users that this daemon writes for, or once did. */
export class Ownership {
  readonly instanceId: string;
  onDisplaced = (_userId: string): void => {};
  readonly #store: ObjectStore;
  readonly #state: State;
  readonly #tenures = new Map<string, Tenure>();

  constructor(store: ObjectStore, state: State, instanceId: string) {
    this.#store = store;
    this.#state = state;
    this.instanceId = instanceId;
  }

  /** For a state that has been restored: its Users are claimed anew, from whoever has them, as they are used. */
  static forgetAll(state: State): void {
    state.run('DELETE FROM owned_users');
  }

  get hasLostAny(): boolean {
    return [...this.#tenures.values()].some(({ isLost }) => isLost);
  }

  of(userId: string): Tenure {
    const tenure = this.#tenures.get(userId) ?? new Tenure(this.#store, this, userId);
    this.#tenures.set(userId, tenure);
    return tenure;
  }

  hasOwned(userId: string): boolean {
    return this.#state.all('SELECT 1 FROM owned_users WHERE user_id = ?', JSON.stringify(userId)).length > 0;
  }

  remember(userId: string): void {
    this.#state.run('INSERT OR IGNORE INTO owned_users VALUES (?, ?)', JSON.stringify(userId), Date.now());
  }
}
