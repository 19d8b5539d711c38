import { Instances } from '../../base/instances.js';
import type { EventLog } from '../../events/event-log.js';
import type { Ownership } from '../../stores/ownership.js';
import { UserStore, type UserStoreOptions } from './user-store.js';

/**
 * How many idle Users keep their journals in memory. Past this, the least recently used are dropped and reread on
 * demand.
 */
const IDLE_USERS_MAX = 64;

type Shared = Pick<UserStoreOptions, 'store' | 'key' | 'makeRoom' | 'layout' | 'quotaBytes'> & {
  ownership: Ownership;
  events: EventLog;
};

/** Hands out the one UserStore of each User. */
export class UserStores {
  readonly #shared: Shared;
  readonly #users = new Instances<UserStore>(IDLE_USERS_MAX);

  constructor(shared: Shared) {
    this.#shared = shared;
  }

  of(userId: string, forkId?: string): UserStore {
    const user = this.#users.find(userId) ?? this.#users.add(userId, this.#open(userId));
    return forkId === undefined ? user : user.fork(forkId);
  }

  /** Writes that are in progress, or that begin during the purge, fail. */
  async purge(userId: string, forkId?: string): Promise<void> {
    const user = this.of(userId, forkId);
    await user.ownerEpoch.confirm();
    if (forkId !== undefined) return user.purge();
    await user.purge().finally(() => this.#users.delete(userId));
  }

  forget(userId: string): void {
    this.#users.delete(userId);
  }

  #open(userId: string): UserStore {
    const { ownership, events, ...shared } = this.#shared;
    return new UserStore({
      ...shared,
      userId,
      ownerEpoch: ownership.of(userId),
      announce: events.announcerFor(userId),
    });
  }
}
