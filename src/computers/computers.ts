import { inParallel } from '../protocol/async.js';
import { ignoring } from '../protocol/errors.js';
import { assembleComputer, type Computer } from './computer.js';
import type { Context } from './context.js';
import { computerIdOf } from './ids.js';
import { type ComputerRecord, noSuchFork } from './records.js';

const DETACH_WIDTH = 16;

/** Every Computer of this daemon, by id. There is never more than one object for a Computer. */
export class Computers {
  readonly #context: Context;
  readonly #byId = new Map<string, Computer>();

  constructor(context: Context) {
    this.#context = context;
    const records = context.records.all();
    for (const record of records) if (!record.forkId) this.#add(record);
    for (const record of records) if (record.forkId) this.#add(record);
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

  /** The primary Computer and its forks. */
  allOf(userId: string): Computer[] {
    return this.assigned().filter(({ record }) => record.userId === userId);
  }

  byId(computerId: string): Computer | undefined {
    return this.#byId.get(computerId);
  }

  assigned(): Computer[] {
    return [...this.#byId.values()].filter(({ record }) => record.assignment);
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
    const computer = assembleComputer(this.#context, record, this.byId(computerIdOf(record.userId))?.record ?? record);
    this.#byId.set(record.id, computer);
    return computer;
  }
}
