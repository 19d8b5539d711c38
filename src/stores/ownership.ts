import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import { Mutex } from '../base/async.js';
import { Instances } from '../base/instances.js';
import { ComputerError } from '../protocol/errors.js';
import type { State } from '../state/state.js';
import { numbered, numberOf, userPrefix } from './format.js';
import type { Heartbeat } from './heartbeat.js';
import { type ObjectStore, readJson, toJson } from './object-store.js';

const ATTEMPTS_MAX = 10;

const IDLE_EPOCHS_MAX = 1024;

/**
 * One claim in the store. A purge empties the record. Any daemon may then claim the User, except a daemon whose state
 * still lists the User as its own.
 */
export const ownerRecord = z
  .object({ userId: z.string(), instanceId: z.string(), claimedAt: z.string(), runId: z.string() })
  .partial();
const ERASED = toJson({});

type Claim = z.infer<typeof ownerRecord> & { epoch: number };

export function isDisplaced(error: unknown): boolean {
  return error instanceof ComputerError && error.reason === 'displaced';
}

export function displaced(): ComputerError {
  return new ComputerError('conflict', 'Another daemon on this store now has this User.', {
    reason: 'displaced',
    hint: 'Call that daemon, or take the User back with `computer.assign`.',
  });
}

function ownedElsewhere(address: string): ComputerError {
  return new ComputerError('conflict', `This User belongs to the daemon at ${address}.`, {
    reason: 'owned_elsewhere',
    address,
    hint: 'Call that daemon, or move the User here with `computer.assign`.',
  });
}

/**
 * One daemon's right to write for one User. Claims are numbered records, each written only if its number is free. The
 * highest claim is the valid one, and its number is the epoch. A restarted daemon makes a new claim.
 */
export class OwnerEpoch {
  readonly #store: ObjectStore;
  readonly #owners: Ownership;
  readonly #userId: string;
  readonly #prefix: string;
  readonly #claims = new Mutex();
  #epoch?: number;
  isLost = false;

  constructor(store: ObjectStore, owners: Ownership, userId: string) {
    this.#store = store;
    this.#owners = owners;
    this.#userId = userId;
    this.#prefix = `${userPrefix(userId)}owners/`;
  }

  /**
   * Claims the User if needed, and resolves to the epoch. It takes the User from a daemon that is no longer alive,
   * unless this daemon owned the User earlier and was displaced. That case needs `takeBack`.
   */
  async claim(): Promise<number> {
    if (this.isLost) throw displaced();
    return this.#epoch ?? this.#claims.run(async () => this.#epoch ?? this.#claim({ always: false }));
  }

  /** Throws if this daemon has never owned the User, and another live daemon does. It claims nothing. */
  async requireFree(): Promise<void> {
    if (this.#epoch === undefined && !this.#owners.hasOwned(this.#userId))
      await this.#requireClaimable(await this.#newest());
  }

  /** Whether the store's newest claim is this daemon's. It claims nothing. */
  async isOurs(): Promise<boolean> {
    return (await this.#newest()).instanceId === this.#owners.instanceId;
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
      if (ComputerError.from(error).code !== 'conflict') throw error;
      return this.#claims.run(() => this.#claim({ always: true }));
    });
  }

  /**
   * Empties the User's claims. The records are not deleted, since a daemon detects its displacement by finding the
   * number after its own.
   */
  async erase(): Promise<void> {
    await this.confirm();
    // A daemon that lists the User as its own takes an emptied claim for another daemon's, so this daemon forgets the
    // User.
    this.#owners.forget(this.#userId);
    for (const { key, size } of await this.#store.list(this.#prefix))
      if (size > ERASED.length) await this.#store.put(key, ERASED);
    this.#epoch = undefined;
  }

  async #newest(): Promise<Claim> {
    const newest = (await this.#store.list(this.#prefix)).at(-1);
    return newest
      ? { epoch: numberOf(newest.key), ...(await readJson(this.#store, newest.key, ownerRecord)) }
      : { epoch: 0 };
  }

  async #requireClaimable({ epoch, instanceId }: Claim): Promise<void> {
    if (epoch === 0 || instanceId === this.#owners.instanceId) return;
    if (this.#owners.hasOwned(this.#userId)) {
      this.#lose();
      throw displaced();
    }
    const address = instanceId && (await this.#owners.heartbeat.addressOf(instanceId));
    if (address) throw ownedElsewhere(address);
  }

  async #claim({ always }: { always: boolean }): Promise<number> {
    const { instanceId, runId, heartbeat } = this.#owners;
    for (let attempt = 0; attempt < ATTEMPTS_MAX; attempt++) {
      const newest = await this.#newest();
      if (!always) await this.#requireClaimable(newest);
      await heartbeat.ensure();
      const isOfThisRun = newest.runId === runId;
      const epoch = isOfThisRun ? newest.epoch : newest.epoch + 1;
      const record = { userId: this.#userId, instanceId, claimedAt: new Date().toISOString(), runId };
      if (!isOfThisRun && !(await this.#store.create(this.#keyOf(epoch), toJson(record)))) continue;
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
  readonly runId = randomUUID();
  readonly heartbeat: Heartbeat;
  onDisplaced = (_userId: string): void => {};
  readonly #store: ObjectStore;
  readonly #state: State;
  readonly #epochs = new Instances<OwnerEpoch>(IDLE_EPOCHS_MAX, ({ isLost }) => isLost);

  constructor(store: ObjectStore, state: State, instanceId: string, heartbeat: Heartbeat) {
    this.heartbeat = heartbeat;
    this.#store = store;
    this.#state = state;
    this.instanceId = instanceId;
  }

  /**
   * For a state that was restored from a backup. Each User is then claimed afresh on first use, once the previous owner
   * has gone.
   */
  static forgetAll(state: State): void {
    state.run('DELETE FROM owned_users');
  }

  get hasLostAny(): boolean {
    return this.#epochs.kept().some(({ isLost }) => isLost);
  }

  of(userId: string): OwnerEpoch {
    return this.#epochs.find(userId) ?? this.#epochs.add(userId, new OwnerEpoch(this.#store, this, userId));
  }

  hasOwned(userId: string): boolean {
    return this.#state.all('SELECT 1 FROM owned_users WHERE user_id = ?', JSON.stringify(userId)).length > 0;
  }

  ownedUsers(): string[] {
    const rows = this.#state.all<{ user_id: string }>('SELECT user_id FROM owned_users');
    return rows.map((row) => JSON.parse(row.user_id));
  }

  get hasOwnedAny(): boolean {
    return this.#state.all('SELECT 1 FROM owned_users LIMIT 1').length > 0;
  }

  forget(userId: string): void {
    this.#state.run('DELETE FROM owned_users WHERE user_id = ?', JSON.stringify(userId));
    this.#epochs.delete(userId);
  }

  remember(userId: string): void {
    this.#state.run('INSERT OR IGNORE INTO owned_users VALUES (?, ?)', JSON.stringify(userId), Date.now());
  }
}
