import type { Logger } from 'pino';
import { delay, Mutex, untilAborted } from '../../base/async.js';
import { MINUTE_MS, MiB, SECOND_MS } from '../../base/units.js';
import { computerIdOf } from '../../computers/ids.js';
import { ComputerError } from '../../protocol/errors.js';
import type { Result } from '../../protocol/methods.js';
import type { State } from '../../state/state.js';
import type { ObjectStore } from '../../stores/object-store.js';
import { isDisplaced } from '../../stores/ownership.js';
import { collect, oldBytesOf } from './collect.js';
import type { Retention } from './expiry.js';
import type { UserStores } from './user-stores.js';

const POLL_MS_MAX = 10 * MINUTE_MS;

/** Making room frees this much more than is needed, so that the next write need not do it again. */
const HEADROOM_BYTES = 16 * MiB;

/** If no room could be made, writes fail without another attempt for this long, or for ten times what it took. */
const FULL_REST_MS = 5 * SECOND_MS;

interface CollectorOptions {
  state: State;
  store: ObjectStore;
  users: UserStores;
  retention: Retention;
  collectIntervalMs: number;
  log: Logger;
  /** Deletes the User's automatic checkpoints that newer ones have replaced, with their bytes. */
  dropOldCheckpoints(userId: string): Promise<void>;
}

/**
 * Collects garbage for the Users that this daemon owns, one User at a time. The time of each User's last collection
 * survives a restart.
 */
export class Collector {
  readonly #options: CollectorOptions;
  readonly #mutex = new Mutex();
  #suspensions = 0;
  #makingRoom?: Promise<void>;
  #restsUntil = 0;

  constructor(options: CollectorOptions) {
    this.#options = options;
  }

  /** Collects for one User. If the store is full even then, it makes room. */
  collect(userId: string): Promise<Result<'store.collect'>> {
    return this.#mutex.run(async () => {
      const collected = await this.#collect(userId, this.#options.retention);
      if ((await this.#options.store.room()) >= HEADROOM_BYTES) return collected;
      const freed = await this.#free(0);
      return {
        expiredVersions: collected.expiredVersions + freed.expiredVersions,
        deletedBlobs: collected.deletedBlobs + freed.deletedBlobs,
      };
    });
  }

  /** For a write that finds the store full. Never rejects. */
  async makeRoom(bytes: number): Promise<void> {
    if (this.#suspensions > 0 || performance.now() < this.#restsUntil) return;
    this.#makingRoom ??= this.#mutex
      .run(async () => {
        const startedAt = performance.now();
        await this.#free(bytes);
        if ((await this.#options.store.room()) >= bytes) return;
        this.#restsUntil = performance.now() + Math.max(FULL_REST_MS, 10 * (performance.now() - startedAt));
      })
      .catch((err: unknown) => this.#options.log.warn({ err }, 'no room was made'))
      .finally(() => {
        this.#makingRoom = undefined;
      });
    await this.#makingRoom;
  }

  /** Resolves once no collection is under way. None begins until `resumed` aborts. */
  suspend(resumed: AbortSignal): Promise<void> {
    this.#suspensions++;
    return new Promise((suspended) => {
      void this.#mutex.run(async () => {
        suspended();
        await untilAborted(resumed).catch(() => {});
        this.#suspensions--;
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

  #collect(userId: string, retention: Retention): Promise<Result<'store.collect'>> {
    const { state, users } = this.#options;
    // Collecting claims the User, so it would take an unknown User from the daemon that owns them.
    if (state.all('SELECT 1 FROM owned_users WHERE user_id = ?', JSON.stringify(userId)).length === 0)
      throw new ComputerError('not-found', 'This daemon has never written for this User.');
    state.run('UPDATE owned_users SET collected_at = ? WHERE user_id = ?', Date.now(), JSON.stringify(userId));
    return collect(users.of(userId), retention);
  }

  /**
   * Old versions give way to current files. Every User is first collected as usual. Then the User with the most old
   * bytes loses the older half of them, again and again, until there is room. If that cannot be enough, old automatic
   * checkpoints go as well.
   */
  async #free(bytes: number): Promise<Result<'store.collect'>> {
    const { state, store, users, retention, log, dropOldCheckpoints } = this.#options;
    const warn = (err: unknown) => isDisplaced(err) || log.warn({ err }, 'collection failed');
    const total = { expiredVersions: 0, deletedBlobs: 0 };
    const oldBytes = new Map<string, number>();
    const shrink = async (userId: string, bytesMax: number) => {
      oldBytes.delete(userId);
      try {
        const { expiredVersions, deletedBlobs } = await this.#collect(userId, { ...retention, bytesMax });
        total.expiredVersions += expiredVersions;
        total.deletedBlobs += deletedBlobs;
        oldBytes.set(userId, Math.min(bytesMax, await oldBytesOf(users.of(userId))));
      } catch (err) {
        warn(err);
      }
    };
    for (const { user_id } of state.all<{ user_id: string }>('SELECT user_id FROM owned_users ORDER BY collected_at')) {
      if ((await store.room()) >= bytes + HEADROOM_BYTES) return total;
      await shrink(JSON.parse(user_id), retention.bytesMax);
    }
    const withCheckpoints = [...oldBytes.keys()];
    for (let room = await store.room(); room < bytes + HEADROOM_BYTES; room = await store.room()) {
      const [userId, most = 0] = [...oldBytes].sort(([, a], [, b]) => b - a)[0] ?? [];
      // If all old versions together cannot make the room, something else has filled the disk, and they are kept. Nor
      // are the last of them given up for mere headroom.
      const available = room + [...oldBytes.values()].reduce((sum, size) => sum + size, 0);
      const isShort = room < Math.max(bytes, 1);
      if (userId === undefined || most === 0 || available < (isShort ? bytes : bytes + HEADROOM_BYTES)) {
        const next = withCheckpoints.shift();
        if (!isShort || next === undefined) break;
        await dropOldCheckpoints(next).catch(warn);
        continue;
      }
      log.warn({ computerId: computerIdOf(userId), oldBytes: most }, 'the store is full, so old versions expire early');
      await shrink(userId, Math.floor(most / 2));
    }
    return total;
  }
}
