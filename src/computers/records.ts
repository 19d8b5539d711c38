import * as z from 'zod';
import { canonicalJson } from '../base/canonical.js';
import { ComputerError } from '../protocol/errors.js';
import type { Loss, RebindReason } from '../protocol/methods/computer.js';
import type { Recipe } from '../protocol/recipe.js';
import type { State } from '../state/state.js';
import { numbered, userPrefix } from '../stores/format.js';
import { type ObjectStore, readJson, toJson } from '../stores/object-store.js';
import type { Ownership } from '../stores/ownership.js';
import type { SecretKey } from '../stores/secret-key.js';
import type { Overrun } from './fleet/disk-rules.js';
import { computerIdOf } from './ids.js';
import type { GuestIdentity } from './link/guests.js';

export interface Assignment {
  providerId: string;
  generation: number;
  recipe: Recipe;
  recipeRevision: number;
}

/** How much of a recipe some volumes hold, as digests: the checkouts by name, and the setup that has succeeded. */
export const applied = z.object({ repositories: z.record(z.string(), z.string()), setup: z.string().optional() });
export type Applied = z.infer<typeof applied>;

/** One set of volumes, with at most one container. */
export interface VolumeSet {
  id: string;
  providerId: string;
  /** A `standby` one goes once nothing uses it. One is `left` if it may hold unstored files, and goes with the Computer. */
  use: 'current' | 'standby' | 'left';
  applied?: Applied;
  /** The last one that was made of it, or put on it. */
  checkpointId?: string;
}

/**
 * `generation` is the deleted assignment's. `wasDefault`: that had no recipe and the default provider, so an automatic
 * assignment is the same one again.
 */
const purged = z.object({ count: z.int(), generation: z.int(), wasDefault: z.boolean() });
type Purged = z.infer<typeof purged>;

/** What outlives the daemon of one Computer. */
export interface ComputerRecord {
  id: string;
  userId: string;
  forkId?: string;
  state: 'unprovisioned' | 'running' | 'paused' | 'hibernated' | 'lost' | 'destroyed';
  assignment?: Assignment;
  /** The last purge of the User that this daemon knows of. */
  purged?: Purged;
  backendGeneration: number;
  /** The one guest that may be adopted without a rebind. */
  backend?: GuestIdentity;
  /** Why the last one was stopped, where its state does not say. */
  stoppedFor?: RebindReason;
  lastLoss?: Loss;
  /** While its disk is full, as measured from outside. */
  overrun?: Overrun;
  /** While it is paused: its last use, in milliseconds since the epoch. */
  usedAt?: number;
  /** A checkpoint of all that its volumes hold, for a host that lacks them. */
  carriedId?: string;
  volumeSets: VolumeSet[];
  /** Whether its volumes are known to hold no durable file that the store lacks. */
  synced: boolean;
}

const sealedAssignment = z.object({
  providerId: z.string(),
  generation: z.int(),
  recipe: z.string(),
  recipeRevision: z.int().default(1),
});
type SealedAssignment = z.infer<typeof sealedAssignment>;

const marks = z.object({
  backendGeneration: z.int(),
  assignment: sealedAssignment.optional(),
  purged: purged.optional(),
});
type Marks = Pick<ComputerRecord, 'backendGeneration' | 'assignment' | 'purged'>;

/**
 * Keeps records in SQLite. The assignment and both generations also go to the store, and go there first, so that
 * neither counter ever repeats: not after a crash, a destroy, or the loss of the state directory.
 */
export class Records {
  readonly #state: State;
  readonly #store: ObjectStore;
  readonly #key: SecretKey;
  readonly #ownership: Ownership;

  constructor(state: State, store: ObjectStore, key: SecretKey, ownership: Ownership) {
    this.#ownership = ownership;
    this.#state = state;
    this.#store = store;
    this.#key = key;
  }

  /** For a state that has been restored. Volumes of the same name may be from an earlier stay here, so a checkpoint wins. */
  static preferCarried(state: State): void {
    state.run(`UPDATE computers SET record = json_set(record, '$.volumeSets', json((
      SELECT json_group_array(json_set(value, '$.use', 'left')) FROM json_each(record, '$.volumeSets')
    ))) WHERE record ->> 'carriedId' IS NOT NULL`);
  }

  find(id: string): ComputerRecord | undefined {
    const [row] = this.#state.all<{ record: string }>('SELECT record FROM computers WHERE id = ?', id);
    return row && this.#parse(row.record);
  }

  /** Of one User's Computers. */
  idsOf(userId: string): string[] {
    const query = "SELECT id FROM computers WHERE record ->> 'userId' = ?";
    return this.#state.all<{ id: string }>(query, userId).map(({ id }) => id);
  }

  /** Of the Computers that have an assignment, in order. */
  assignedIds({ after = '', limit = -1 } = {}): string[] {
    const query = "SELECT id FROM computers WHERE id > ? AND record ->> 'assignment' IS NOT NULL ORDER BY id LIMIT ?";
    return this.#state.all<{ id: string }>(query, after, limit).map(({ id }) => id);
  }

  /** Of those that need looking after while nobody calls: they have a backend, a spare or a lease. */
  liveIds(): string[] {
    const query = `SELECT id FROM computers WHERE record ->> 'backend' IS NOT NULL OR record ->> 'volumeSets' LIKE '%"standby"%'
      OR id IN (SELECT computer_id FROM control WHERE json_array_length(ledger, '$.leases') > 0)`;
    return this.#state.all<{ id: string }>(query).map(({ id }) => id);
  }

  states(): Pick<ComputerRecord, 'id' | 'state'>[] {
    return this.#state.all(
      "SELECT id, record ->> 'state' AS state FROM computers WHERE record ->> 'assignment' IS NOT NULL",
    );
  }

  /** For a User that this daemon has not served: what the store knows, if anything. */
  async load(userId: string): Promise<ComputerRecord> {
    const blank = blankRecord(userId);
    return { ...blank, ...(await this.#readMarks(blank)) };
  }

  /** A new fork has its parent's assignment as that is now. */
  fork({ userId, assignment }: ComputerRecord, forkId: string): ComputerRecord {
    const record = blankRecord(userId, forkId);
    this.update(record, { assignment });
    return record;
  }

  /** Leaves only the generations in the store, and not even those of a fork, whose id is never used again. */
  async erase(record: ComputerRecord, defaultProviderId: string): Promise<void> {
    const ownerEpoch = this.#ownership.of(record.userId);
    const isFork = record.forkId !== undefined;
    let keptKey: string | undefined;
    if (!isFork) {
      await this.claim(record);
      const { assignment, backendGeneration } = record;
      const wasDefault = assignment?.providerId === defaultProviderId && Object.keys(assignment.recipe).length === 0;
      const before = record.purged ?? { count: 0, generation: 0, wasDefault };
      const purged = {
        ...before,
        ...(assignment && { generation: assignment.generation, wasDefault }),
        count: before.count + 1,
      };
      keptKey = await this.#writeMarks(record, { backendGeneration, purged });
    }
    const prefix = isFork ? marksPrefix(record) : `${userPrefix(record.userId)}computers/`;
    for (const { key } of await this.#store.list(prefix)) if (key !== keptKey) await this.#store.delete(key);
    if (!isFork) await ownerEpoch.erase();
  }

  /** Whether another daemon has purged the User since this one last had them. */
  async isPurgedElsewhere(record: ComputerRecord): Promise<boolean> {
    return ((await this.#readMarks(record))?.purged?.count ?? 0) > (record.purged?.count ?? 0);
  }

  forget(record: ComputerRecord): void {
    this.#state.run('DELETE FROM control WHERE computer_id = ?', record.id);
    this.#state.run('DELETE FROM computers WHERE id = ?', record.id);
  }

  /** It is keyed, since a recipe may hold a secret that could be guessed. */
  digestOf(value: unknown): string {
    return this.#key.digest(canonicalJson(value));
  }

  update(record: ComputerRecord, changes: Partial<ComputerRecord>): void {
    const { assignment, ...rest } = { ...record, ...changes };
    const row = JSON.stringify({ ...rest, assignment: assignment && this.#sealed(record, assignment) });
    this.#state.run('INSERT OR REPLACE INTO computers VALUES (?, ?)', record.id, row);
    Object.assign(record, changes);
  }

  /** Makes sure that the User is this daemon's, and takes on what another daemon has recorded meanwhile. */
  async claim(record: ComputerRecord, { takeBack = false } = {}): Promise<void> {
    const ownerEpoch = this.#ownership.of(record.userId);
    await (takeBack ? ownerEpoch.takeBack() : ownerEpoch.confirm());
    const stored = await this.#readMarks(record);
    if (!stored) return;
    const { generation = 0, recipeRevision = 0 } = record.assignment ?? {};
    const isNewer = stored.assignment
      ? stored.assignment.generation > generation || stored.assignment.recipeRevision > recipeRevision
      : (stored.purged?.generation ?? 0) >= generation;
    this.update(record, {
      ...(isNewer && { assignment: stored.assignment }),
      purged: stored.purged,
      backendGeneration: Math.max(record.backendGeneration, stored.backendGeneration),
    });
  }

  /** The record has been claimed. */
  async assign(
    record: ComputerRecord,
    params: Pick<Assignment, 'providerId' | 'generation' | 'recipe'>,
  ): Promise<Assignment> {
    const assignment = { ...params, ...revised(record.assignment, params.recipe) };
    await this.restate(record, assignment);
    this.update(record, { assignment });
    return assignment;
  }

  /** Takes the next backend generation in the store, and resolves to it. The record has been claimed. */
  async reserve(record: ComputerRecord, assignment: Assignment): Promise<number> {
    await this.#writeMarks(record, { assignment, backendGeneration: record.backendGeneration + 1 });
    return record.backendGeneration + 1;
  }

  /** Stores an assignment that is already on record. */
  async restate(record: ComputerRecord, assignment: Assignment): Promise<void> {
    await this.#writeMarks(record, { assignment, backendGeneration: record.backendGeneration });
  }

  async #readMarks(record: ComputerRecord): Promise<Marks | undefined> {
    const newest = (await this.#store.list(marksPrefix(record))).at(-1);
    const stored = newest && (await readJson(this.#store, newest.key, marks));
    return stored && { ...stored, assignment: stored.assignment && this.#opened(record, stored.assignment) };
  }

  #parse(row: string): ComputerRecord {
    const record = JSON.parse(row);
    const isSealed = typeof record.assignment?.recipe === 'string';
    return isSealed ? { ...record, assignment: this.#opened(record, record.assignment) } : record;
  }

  /** A recipe's setup and variables may hold secrets. */
  #sealed(record: ComputerRecord, assignment: Assignment): SealedAssignment {
    return { ...assignment, recipe: this.#key.seal(toJson(assignment.recipe), marksPrefix(record)).toString('base64') };
  }

  #opened(record: ComputerRecord, sealed: SealedAssignment): Assignment {
    const plain = this.#key.open(Buffer.from(sealed.recipe, 'base64'), marksPrefix(record));
    return { ...sealed, recipe: JSON.parse(plain.toString()) };
  }

  /**
   * Each owner writes under its own epoch, so a displaced one cannot lower its successor's marks. They count only if it
   * is still the owner afterwards, since the successor is then sure to read them. Resolves to their key.
   */
  async #writeMarks(record: ComputerRecord, { assignment, ...rest }: Marks): Promise<string> {
    const ownerEpoch = this.#ownership.of(record.userId);
    const key = `${marksPrefix(record)}${numbered(await ownerEpoch.claim())}.json`;
    await this.#store.put(
      key,
      toJson({ purged: record.purged, ...rest, assignment: assignment && this.#sealed(record, assignment) }),
    );
    await ownerEpoch.confirm();
    return key;
  }
}

/** That of its assignment, or else of the one that it would get on its first use. */
export function generationOf({ assignment, purged }: ComputerRecord): number | undefined {
  return assignment?.generation ?? (purged && purged.generation + (purged.wasDefault ? 0 : 1));
}

function marksPrefix({ id, userId }: ComputerRecord): string {
  return `${userPrefix(userId)}computers/${id}/`;
}

function blankRecord(userId: string, forkId?: string): ComputerRecord {
  return {
    id: computerIdOf(userId, forkId),
    userId,
    forkId,
    state: 'unprovisioned',
    backendGeneration: 0,
    volumeSets: [],
    synced: true,
  };
}

export function revised(old: Assignment | undefined, wanted: Recipe): Pick<Assignment, 'recipe' | 'recipeRevision'> {
  const isSame = canonicalJson(old?.recipe) === canonicalJson(wanted);
  return { recipe: wanted, recipeRevision: (old?.recipeRevision ?? 0) + (isSame ? 0 : 1) };
}

export function noSuchFork(): ComputerError {
  return new ComputerError('not-found', 'This User has no such fork, or it was discarded.', {
    hint: '`fork.list` shows those there are.',
  });
}

export function purgedError(): ComputerError {
  return new ComputerError('aborted', 'The User was purged.');
}
