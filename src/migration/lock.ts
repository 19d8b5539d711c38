import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import { numbered, numberOf } from '../stores/format.js';
import type { Heartbeat } from '../stores/heartbeat.js';
import { type ObjectStore, readJson, toJson } from '../stores/object-store.js';

const PREFIX = 'migration/locks/';

const record = z.object({ holder: z.string(), runId: z.string() });

const keyOf = (number: number) => `${PREFIX}${numbered(number)}.json`;

export type Pulse = Pick<Heartbeat, 'ensure' | 'addressOf' | 'stop'>;

export class LockLost extends Error {}

/**
 * Lets one daemon migrate at a time. Locks are numbered like claims, and the highest holds. They are deleted only when
 * the migration is complete, so any lock also means that it is not.
 */
export class MigrationLock {
  /** Whether an earlier holder left the migration incomplete. */
  isInherited = false;
  readonly #store: ObjectStore;
  readonly #holder: string;
  readonly #heartbeat: Pulse;
  readonly #runId = randomUUID();
  #number = 0;

  /** `heartbeat` beats under the name `holder`. */
  constructor(store: ObjectStore, holder: string, heartbeat: Pulse) {
    this.#store = store;
    this.#holder = holder;
    this.#heartbeat = heartbeat;
  }

  static async exists(store: ObjectStore): Promise<boolean> {
    return (await store.list(PREFIX)).length > 0;
  }

  /** False while another daemon that is alive holds it. A lock from this daemon's last run is taken at once. */
  async take(): Promise<boolean> {
    const newest = (await this.#store.list(PREFIX)).at(-1);
    const other = newest && (await readJson(this.#store, newest.key, record));
    if (newest && !other) return false;
    if (other && other.holder !== this.#holder && (await this.#heartbeat.addressOf(other.holder)) !== undefined)
      return false;
    await this.#heartbeat.ensure();
    this.#number = newest ? numberOf(newest.key) + 1 : 1;
    this.isInherited = newest !== undefined;
    return this.#store.create(keyOf(this.#number), toJson({ holder: this.#holder, runId: this.#runId }));
  }

  /** A successor deletes this lock before its own, so one of the two checks fails whenever there has been a successor. */
  async confirm(): Promise<void> {
    if (await this.#store.has(keyOf(this.#number + 1))) throw new LockLost();
    if ((await readJson(this.#store, keyOf(this.#number), record))?.runId !== this.#runId) throw new LockLost();
  }

  /** Declares the migration complete. */
  async release(): Promise<void> {
    await this.confirm();
    for (const { key } of await this.#store.list(PREFIX))
      if (numberOf(key) <= this.#number) await this.#store.delete(key);
  }
}
