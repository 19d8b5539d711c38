import type { EventLog } from '../../events/event-log.js';
import type { Ownership } from '../../stores/ownership.js';
import { UserStore, type UserStoreOptions } from './user-store.js';

/** Users whose journals stay in memory while nothing uses them. Past this the least recent are read again when needed. */
const IDLE_USERS_MAX = 64;

type Shared = Pick<UserStoreOptions, 'store' | 'layout' | 'quotaBytes'> & { ownership: Ownership; events: EventLog };

/** Hands out the one UserStore of each User. */
export class UserStores {
  readonly #shared: Shared;
  readonly #inUse = new Map<string, WeakRef<UserStore>>();
  readonly #recent = new Set<UserStore>();
  readonly #forgetter = new FinalizationRegistry<string>((userId) => {
    if (!this.#inUse.get(userId)?.deref()) this.#inUse.delete(userId);
  });

  constructor(shared: Shared) {
    this.#shared = shared;
  }

  of(userId: string, forkId?: string): UserStore {
    const user = this.#inUse.get(userId)?.deref() ?? this.#open(userId);
    this.#recent.delete(user);
    this.#recent.add(user);
    const [oldest] = this.#recent;
    if (oldest && this.#recent.size > IDLE_USERS_MAX) this.#recent.delete(oldest);
    return forkId === undefined ? user : user.fork(forkId);
  }

  /** Writes that are under way, or begin during it, fail. */
  async purge(userId: string, forkId?: string): Promise<void> {
    const user = this.of(userId, forkId);
    await user.tenure.confirm();
    if (forkId !== undefined) return user.purge();
    await user.purge().finally(() => {
      this.#inUse.delete(userId);
      this.#recent.delete(user);
    });
  }

  #open(userId: string): UserStore {
    const { ownership, events, ...shared } = this.#shared;
    const user = new UserStore({
      ...shared,
      userId,
      tenure: ownership.of(userId),
      announce: events.announcerFor(userId),
    });
    this.#inUse.set(userId, new WeakRef(user));
    this.#forgetter.register(user, userId);
    return user;
  }
}
