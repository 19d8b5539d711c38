import { inParallel } from '../../base/async.js';
import { Instances } from '../../base/instances.js';
import { SECOND_MS } from '../../base/units.js';
import { EFFECT_RETENTION_MS } from '../../fence/effect-journal.js';
import { HelpRequests } from '../../fence/help-requests.js';
import { ignoring } from '../../protocol/errors.js';
import type { ComputerState } from '../../protocol/methods/computer.js';
import type { Parsed } from '../../protocol/methods.js';
import { assembleComputer, type Computer } from '../computer.js';
import type { Context } from '../context.js';
import { computerIdOf } from '../ids.js';
import { type ComputerRecord, noSuchFork } from '../record.js';
import { Capacity } from './capacity.js';
import { Pool } from './pool.js';

const DETACH_WIDTH = 16;

/** After this long, the daemon's exit makes no more checkpoints, so that every Computer still gets its sync. */
const DETACH_CHECKPOINTS_MS_MAX = 30 * SECOND_MS;

/** Past this many inactive Computers, the least recently used are dropped from memory and loaded again on demand. */
const IDLE_COMPUTERS_MAX = 256;

/**
 * Every Computer of this daemon, by id. There is never more than one object for a Computer, and none until it is
 * needed.
 */
export class Computers {
  readonly pool: Pool;
  readonly #context: Context;
  readonly #byId = new Instances<Computer>(IDLE_COMPUTERS_MAX, needsLookingAfter);
  /**
   * Work may hold only one part of a Computer. Every part holds the record, so this map keeps the whole Computer from
   * being garbage-collected and then created a second time.
   */
  readonly #byRecord = new WeakMap<ComputerRecord, Computer>();

  constructor(context: Omit<Context, 'capacity' | 'spares'>) {
    const capacity = new Capacity(context.settings.runningMax, () => this.loaded());
    this.pool = new Pool({
      ...context,
      freePlaces: () => capacity.freePlaces,
      isRecorded: (providerId, volumeSetId) => context.records.ownerOf(providerId, volumeSetId) !== undefined,
    });
    this.#context = { ...context, capacity, spares: this.pool };
    for (const id of [...context.records.liveIds(), ...HelpRequests.computerIdsAsking(context.state)]) this.byId(id);
  }

  /**
   * The User's primary Computer, or a fork of it. This provisions nothing: one that was never used has no assignment.
   */
  async of(userId: string, forkId?: string): Promise<Computer> {
    const known = this.byId(computerIdOf(userId, forkId));
    if (known) return known;
    if (forkId !== undefined) throw noSuchFork();
    const record = await this.#context.records.load(userId);
    return this.byId(record.id) ?? this.#add(record);
  }

  /** Adds a fork's Computer, which has no volumes yet. */
  addFork(parent: Computer, forkId: string): Computer {
    return this.#add(this.#context.records.fork(parent.record, forkId));
  }

  async removeFork(fork: Computer): Promise<void> {
    await this.#destroy(fork, { force: true });
    await this.#context.records.eraseFork(fork.record).finally(() => this.#byId.delete(fork.record.id));
    this.forget(fork);
  }

  /**
   * Deletes all that the Computer has on its provider and in the store. The object then refuses work, and a later call
   * loads a new one.
   */
  async purge(primary: Computer, force: boolean): Promise<void> {
    const { records, settings } = this.#context;
    await this.#destroy(primary, { force });
    await records.erase(primary.record, settings.defaultProviderId).finally(() => this.#byId.delete(primary.record.id));
  }

  isPurgedElsewhere({ record }: Computer): Promise<boolean> {
    return this.#context.records.isPurgedElsewhere(record);
  }

  /** For a User who is no longer this daemon's: deletes their Computer and forks here, and nothing in the store. */
  async dropAll(primary: Computer): Promise<void> {
    for (const computer of [...this.ofUser(primary.record.userId).filter((one) => one !== primary), primary]) {
      await this.#destroy(computer, { force: true, keepsStore: true });
      if (computer !== primary) this.forget(computer);
    }
  }

  /** Drops a purged Computer from the database and from memory. */
  forget({ record }: Computer): void {
    this.#context.records.forget(record);
    this.#byId.delete(record.id);
  }

  byId(computerId: string): Computer | undefined {
    const known = this.#byId.find(computerId);
    if (known) return known;
    const record = this.#context.records.find(computerId);
    return record && this.#add(record);
  }

  /** The User's own Computer and its forks, except those without an assignment. */
  ofUser(userId: string): Computer[] {
    return this.#context.records
      .idsOf(userId)
      .flatMap((id) => this.byId(id) ?? [])
      .filter(({ record }) => record.assignment);
  }

  /** The Computer that has each of these volume sets on record, if any. */
  ownersOf(providerId: string, volumeSetIds: string[]): [volumeSetId: string, owner: Computer | undefined][] {
    const inMemory = new Map(
      this.loaded().flatMap(({ record }) =>
        record.volumeSets.filter((one) => one.providerId === providerId).map(({ id }) => [id, record.id]),
      ),
    );
    return volumeSetIds.map((id) => {
      const ownerId = inMemory.get(id) ?? this.#context.records.ownerOf(providerId, id);
      return [id, ownerId === undefined ? undefined : this.byId(ownerId)];
    });
  }

  userIds(): string[] {
    return this.#context.records.userIds();
  }

  page({ cursor: after = '', limit, awake, userIds }: Parsed<'computer.list'>): {
    computers: Computer[];
    cursor?: string;
  } {
    const chosen = () =>
      [
        ...(awake ? this.loaded().filter(({ lifecycle }) => !lifecycle.isStopped) : []),
        ...(userIds ?? []).flatMap((userId) => this.ofUser(userId)),
      ].flatMap(({ record }) => (record.assignment && record.id > after ? record.id : []));
    const ids =
      awake || userIds ? [...new Set(chosen())].sort() : this.#context.records.assignedIds({ after, limit: limit + 1 });
    const computers = ids.slice(0, limit).flatMap((id) => this.byId(id) ?? []);
    return { computers, cursor: ids.length > limit ? ids[limit - 1] : undefined };
  }

  /** The Computers in memory, which include every Computer that has a container. */
  loaded(): Computer[] {
    return this.#byId.kept();
  }

  countByState(): Partial<Record<ComputerState, number>> {
    const counts: Partial<Record<ComputerState, number>> = {};
    const loaded = new Map(this.loaded().map(({ record, lifecycle }) => [record.id, lifecycle.state]));
    for (const { id, state: recorded } of this.#context.records.states()) {
      const state = loaded.get(id) ?? recorded;
      counts[state] = (counts[state] ?? 0) + 1;
    }
    return counts;
  }

  /** Syncs and checkpoints every running Computer, and leaves it running. */
  detach(): Promise<void> {
    const late = AbortSignal.timeout(DETACH_CHECKPOINTS_MS_MAX);
    for (const timed of this.loaded().flatMap(({ leases, help }) => [leases, help])) timed.close();
    return inParallel(this.loaded(), DETACH_WIDTH, ({ lifecycle, record }) =>
      lifecycle
        .detach(late)
        .catch((err: unknown) => this.#context.log.warn({ err, computerId: record.id }, 'last sync failed')),
    );
  }

  async #destroy(
    { lifecycle, leases, help }: Computer,
    options: { force: boolean; keepsStore?: boolean },
  ): Promise<void> {
    await lifecycle.destroy({ ...options, purge: true }, () => {}).catch(ignoring('not-found'));
    leases.end(leases.covering(), 'forced');
    help.withdrawAll();
  }

  #add(record: ComputerRecord): Computer {
    const primary = record.forkId ? this.byId(computerIdOf(record.userId))?.record : undefined;
    // If the Computer has been dropped from the cache, any event of its own puts it back.
    const computer = assembleComputer(this.#context, record, primary ?? record, () => this.#byId.find(record.id));
    this.#byRecord.set(record, computer);
    return this.#byId.add(record.id, computer);
  }
}

/**
 * Whether a Computer must stay in memory. That includes a while after each change at its fence: a retry is checked
 * against the changes since its first try, and those are not stored.
 */
function needsLookingAfter({ record, lifecycle, leases, help, fence, crashes }: Computer): boolean {
  return (
    lifecycle.hasContainer ||
    lifecycle.isChanging ||
    leases.isHeld ||
    help.list().length > 0 ||
    crashes.isLooping() ||
    record.volumeSets.some(({ use }) => use === 'standby') ||
    fence.lastChangedAt > performance.now() - EFFECT_RETENTION_MS.brief
  );
}
