import { inParallel } from '../protocol/async.js';
import { assembleComputer, type Computer } from './computer.js';
import type { Context } from './context.js';
import { computerIdOf } from './ids.js';

const DETACH_WIDTH = 16;

/** Every Computer of this daemon, by id. There is never more than one object for a Computer. */
export class Computers {
  readonly #context: Context;
  readonly #byId = new Map<string, Computer>();

  constructor(context: Context) {
    this.#context = context;
    for (const record of context.records.all()) this.#byId.set(record.id, assembleComputer(context, record));
  }

  /** The User's primary Computer. This provisions nothing: one that was never used has no assignment. */
  async of(userId: string): Promise<Computer> {
    const known = this.byId(computerIdOf(userId));
    if (known) return known;
    const record = await this.#context.records.load(userId);
    const computer = this.byId(record.id) ?? assembleComputer(this.#context, record);
    this.#byId.set(record.id, computer);
    return computer;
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
}
