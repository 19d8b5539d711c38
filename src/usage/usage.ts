import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Logger } from 'pino';
import { delay, inParallel, within } from '../base/async.js';
import { DAY_MS, MINUTE_MS, SECOND_MS } from '../base/units.js';
import type { UserUsage } from '../protocol/methods/usage.js';
import type { Parsed } from '../protocol/methods.js';
import type { State } from '../state/state.js';
import type { ObjectStore } from '../stores/object-store.js';
import type { Ownership } from '../stores/ownership.js';
import { Counts } from './counts.js';
import { Ledger } from './ledger.js';
import { Meters } from './meters.js';
import { StoredSizes } from './stored-sizes.js';

const TICK_MS = SECOND_MS;

/** The store is listed this often for a User who has been active, and for any other, whose old versions still expire. */
const SIZE_MS = { active: 5 * MINUTE_MS, idle: DAY_MS };
const LISTING_WIDTH = 4;

/** `get` waits this long for fresh readings, and then answers with the latest that there are. */
const FRESH_MS_MAX = 10 * SECOND_MS;

interface Parts {
  state: State;
  store: ObjectStore;
  ownership: Ownership;
  ownerOf(providerId: string, volumeSetId: string): string | undefined;
  log: Logger;
}

/** What each User has used of this daemon. Nothing here comes from a guest. */
export class Usage {
  readonly meters: Meters;
  readonly counts: Counts;
  readonly #parts: Parts;
  readonly #ledger: Ledger;
  readonly #sizes: StoredSizes;
  #isStopped = false;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#ledger = new Ledger(parts.state);
    this.#sizes = new StoredSizes(parts.state, parts.store);
    this.meters = new Meters({ ...parts, ledger: this.#ledger });
    this.counts = new Counts({ ...parts, ledger: this.#ledger, isUser: (userId) => this.#isUser(userId) });
  }

  async get({ userId, from, to }: Parsed<'usage.get'>): Promise<UserUsage[]> {
    const period = { from: from ? Date.parse(from) : 0, to: to ? Date.parse(to) : Number.MAX_SAFE_INTEGER };
    const asked = userId === undefined ? undefined : [userId];
    const owned = () => this.#parts.ownership.ownedUsers();
    this.counts.settle();
    const refresh = async () => {
      await this.meters.readNow(userId);
      if (period.to > Date.now() - SIZE_MS.active) await this.#measureSizes(asked ?? owned());
    };
    await within(FRESH_MS_MAX, refresh(), () => {});
    const users: UserUsage[] = [];
    for (const one of asked ?? new Set([...this.#ledger.userIds(), ...owned()].sort())) {
      const used = { ...this.#ledger.sum(one, period), storedBytes: this.#sizes.at(one, period.to)?.bytes ?? 0 };
      if (asked || Object.values(used).some(Boolean)) users.push({ userId: one, ...used });
      await nextTurn();
    }
    return users;
  }

  async run(signal: AbortSignal): Promise<void> {
    const repeat = async (everyMs: number, work: () => unknown) => {
      for (; !signal.aborted; await delay(everyMs, signal).catch(() => {}))
        await Promise.resolve()
          .then(work)
          .catch((err: unknown) => this.#parts.log.warn({ err }, 'usage not measured'));
    };
    await Promise.all([
      // One provider that hangs must not hold up the readings of another.
      repeat(TICK_MS, () => within(TICK_MS, this.meters.readDue(), () => {})),
      repeat(MINUTE_MS, () => this.#ledger.compact()),
      repeat(SIZE_MS.active, () => this.#measureSizes(this.#parts.ownership.ownedUsers())),
    ]);
  }

  forget(userId: string): void {
    for (const holder of [this.counts, this.meters, this.#ledger, this.#sizes]) holder.forget(userId);
  }

  stop(): void {
    this.counts.settle();
    this.meters.stop();
    this.#isStopped = true;
  }

  /** A call that names somebody who is no User, or no longer one, leaves no trace. */
  #isUser(userId: string): boolean {
    return !this.#isStopped && this.#parts.ownership.hasOwned(userId);
  }

  /** Health reports a store that does not answer. Its Users keep their last sizes. */
  #measureSizes(userIds: string[]): Promise<void> {
    return inParallel(userIds, LISTING_WIDTH, async (userId) => {
      await nextTurn();
      if (!this.#isUser(userId)) return;
      const { checkedMs = 0 } = this.#sizes.at(userId) ?? {};
      const use = this.#ledger.lastUseOf(userId);
      const isUsed = use !== undefined && use.to >= checkedMs;
      if (!isUsed && checkedMs > Date.now() - SIZE_MS.idle) return;
      await this.#sizes.measure(userId, isUsed ? use.from : Date.now(), () => this.#isUser(userId));
    }).catch(() => {});
  }
}
