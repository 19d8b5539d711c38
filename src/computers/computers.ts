import { inParallel } from '../protocol/async.js';
import { ignoring } from '../protocol/errors.js';
import type { ComputerState } from '../protocol/methods/computer.js';
import { Capacity } from './capacity.js';
import { assembleComputer, type Computer } from './computer.js';
import type { Context } from './context.js';
import { computerIdOf } from './ids.js';
import { type ComputerRecord, noSuchFork } from './records.js';

const DETACH_WIDTH = 16;

/** Every Computer of this daemon, by id. There is never more than one object for a Computer, and none until it is needed. */
export class Computers {
  readonly #context: Context;
  readonly #byId = new Map<string, Computer>();

  constructor(context: Omit<Context, 'capacity'>) {
    this.#context = { ...context, capacity: new Capacity(context.settings.runningMax, () => this.loaded()) };
    for (const id of context.records.liveIds()) this.byId(id);
  }

  /** The User's primary Computer, or a fork of it. This provisions nothing: one that was never used has no assignment. */
  async of(userId: string, forkId?: string): Promise<Computer> {
    const known = this.byId(computerIdOf(userId, forkId));
    if (known) return known;
    if (forkId !== undefined) throw noSuchFork();
    const record = await this.#context.records.load(userId);
    return this.byId(record.id) ?? this.#add(record);
  }

  /** It has no volumes yet. */
  addFork(parent: Computer, forkId: string): Computer {
    return this.#add(this.#context.records.fork(parent.record, forkId));
  }

  async removeFork({ record, lifecycle, leases }: Computer): Promise<void> {
    await lifecycle.destroy({ force: true, purge: true }, () => {}).catch(ignoring('not-found'));
    leases.close();
    await this.#context.records.forget(record);
    this.#byId.delete(record.id);
  }

  byId(computerId: string): Computer | undefined {
    const known = this.#byId.get(computerId);
    if (known) return known;
    const record = this.#context.records.find(computerId);
    return record && this.#add(record);
  }

  /** All that have an assignment, or one User's with its forks. */
  assigned(userId?: string): Computer[] {
    return this.#context.records
      .ids(userId)
      .flatMap((id) => this.byId(id) ?? [])
      .filter(({ record }) => record.assignment);
  }

  /** Those in memory. Every one that has a container is among them. */
  loaded(): Computer[] {
    return [...this.#byId.values()];
  }

  countByState(): Partial<Record<ComputerState, number>> {
    const counts: Partial<Record<ComputerState, number>> = {};
    for (const { id, state: recorded } of this.#context.records.states()) {
      const state = this.#byId.get(id)?.lifecycle.state ?? recorded;
      counts[state] = (counts[state] ?? 0) + 1;
    }
    return counts;
  }

  /** Syncs every running Computer and leaves it running. */
  detach(): Promise<void> {
    for (const { leases } of this.#byId.values()) leases.close();
    return inParallel(this.#byId.values(), DETACH_WIDTH, ({ lifecycle, record }) =>
      lifecycle
        .detach()
        .catch((err: unknown) => this.#context.log.warn({ err, computerId: record.id }, 'last sync failed')),
    );
  }

  #add(record: ComputerRecord): Computer {
    const primary = record.forkId ? this.byId(computerIdOf(record.userId))?.record : undefined;
    const computer = assembleComputer(this.#context, record, primary ?? record);
    this.#byId.set(record.id, computer);
    return computer;
  }
}
