import * as z from 'zod';
import { canonicalJson } from '../base/canonical.js';
import type { State } from '../state/state.js';
import { numbered, userPrefix } from '../stores/format.js';
import { type ObjectStore, readJson, toJson } from '../stores/object-store.js';
import type { Ownership } from '../stores/ownership.js';
import type { SecretKey } from '../stores/secret-key.js';
import { computerIdOf } from './ids.js';
import { guestOf, isStopped } from './lifecycle/status.js';
import {
  type Assignment,
  type ComputerRecord,
  currentVolumeSetOf,
  type Origin,
  origin,
  purged,
  revised,
} from './record.js';

const sealedAssignment = z.object({
  providerId: z.string(),
  generation: z.int(),
  recipe: z.string(),
  recipeRevision: z.int(),
  secrets: z.string().optional(),
  secretsRevision: z.int().optional(),
});
type SealedAssignment = z.infer<typeof sealedAssignment>;

const marks = z.object({
  backendGeneration: z.int(),
  assignment: sealedAssignment.optional(),
  purged: purged.optional(),
  origin: origin.optional(),
  /** Null if there is no volume set. Store format 1 may omit the field, and then the set has the Computer's id. */
  volumeSetId: z.string().nullish(),
});
type Marks = Pick<ComputerRecord, 'backendGeneration' | 'assignment' | 'purged' | 'origin' | 'storedVolumeSetId'>;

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

  /**
   * For a database restored from a backup. Volumes with the recorded names may be stale, from an earlier time on this
   * host. So a Computer that has a carried checkpoint starts from the checkpoint instead.
   */
  static preferCarried(state: State): void {
    state.run(`UPDATE computers SET record = json_set(record, '$.volumeSets', json((
      SELECT json_group_array(json_set(value, '$.use', 'left')) FROM json_each(record, '$.volumeSets')
    ))) WHERE record ->> 'carriedId' IS NOT NULL`);
  }

  find(id: string): ComputerRecord | undefined {
    const [row] = this.#state.all<{ record: string }>('SELECT record FROM computers WHERE id = ?', id);
    return row && this.#parse(row.record);
  }

  /** The ids of one User's Computers. */
  idsOf(userId: string): string[] {
    const query = "SELECT id FROM computers WHERE record ->> 'userId' = ?";
    return this.#state.all<{ id: string }>(query, userId).map(({ id }) => id);
  }

  /** The ids of the Computers that have an assignment, in order. */
  assignedIds({ after = '', limit = -1 } = {}): string[] {
    const query = "SELECT id FROM computers WHERE id > ? AND record ->> 'assignment' IS NOT NULL ORDER BY id LIMIT ?";
    return this.#state.all<{ id: string }>(query, after, limit).map(({ id }) => id);
  }

  /** The ids of the Computers that need attention even without calls: those with a container, a standby or a lease. */
  liveIds(): string[] {
    const query = `SELECT id FROM computers
      WHERE record ->> '$.status.guest' IS NOT NULL OR record ->> '$.status.hasContainer'
      OR record ->> 'volumeSets' LIKE '%"standby"%'
      OR id IN (SELECT computer_id FROM control WHERE json_array_length(ledger, '$.leases') > 0)`;
    return this.#state.all<{ id: string }>(query).map(({ id }) => id);
  }

  /** The id of the Computer that has this volume set on record, if any. */
  ownerOf(providerId: string, volumeSetId: string): string | undefined {
    const query = `SELECT computers.id FROM computers, json_each(record, '$.volumeSets')
      WHERE value ->> 'providerId' = ? AND value ->> 'id' = ?`;
    return this.#state.all<{ id: string }>(query, providerId, volumeSetId)[0]?.id;
  }

  userIds(): string[] {
    const query = "SELECT DISTINCT record -> 'userId' AS userId FROM computers";
    return this.#state.all<{ userId: string }>(query).map(({ userId }) => JSON.parse(userId));
  }

  states(): { id: string; state: ComputerRecord['status']['name'] }[] {
    return this.#state.all(
      "SELECT id, record ->> '$.status.name' AS state FROM computers WHERE record ->> 'assignment' IS NOT NULL",
    );
  }

  /** Builds a record for a User whom this daemon has not served, from what the store knows, if anything. */
  async load(userId: string): Promise<ComputerRecord> {
    const blank = blankRecord(userId);
    return { ...blank, ...(await this.#readMarks(blank)) };
  }

  /** A new fork has its parent's assignment as that is now. */
  fork({ userId, assignment }: ComputerRecord, forkId: string): ComputerRecord {
    const record = blankRecord(userId, forkId);
    this.update(record, { assignment: assignment && { ...assignment, secrets: undefined } });
    return record;
  }

  /** Deletes the User's Computers from the store, except for their generations. */
  async erase(record: ComputerRecord, defaultProviderId: string): Promise<void> {
    await this.claim(record);
    const { assignment, backendGeneration } = record;
    const wasDefault = assignment?.providerId === defaultProviderId && Object.keys(assignment.recipe).length === 0;
    const before = record.purged ?? { count: 0, generation: 0, wasDefault };
    const purged = {
      ...before,
      ...(assignment && { generation: assignment.generation, wasDefault }),
      count: before.count + 1,
    };
    const keptKey = await this.#writeMarks(record, { backendGeneration, purged });
    await this.#deleteAll(`${userPrefix(record.userId)}computers/`, keptKey);
    await this.#ownership.of(record.userId).erase();
  }

  /** Deletes a fork's generations too, since its id is never used again. */
  eraseFork(record: ComputerRecord): Promise<void> {
    return this.#deleteAll(marksPrefix(record));
  }

  /** Whether another daemon has purged the User since this one last had them. */
  async isPurgedElsewhere(record: ComputerRecord): Promise<boolean> {
    return ((await this.#readMarks(record))?.purged?.count ?? 0) > (record.purged?.count ?? 0);
  }

  forget(record: ComputerRecord): void {
    this.#state.run('DELETE FROM control WHERE computer_id = ?', record.id);
    this.#state.run('DELETE FROM computers WHERE id = ?', record.id);
  }

  /** A keyed digest, since a plain hash would let someone guess a secret in a recipe. */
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
    const { generation = 0, recipeRevision = 0, secretsRevision = 0 } = record.assignment ?? {};
    const isNewer = stored.assignment
      ? stored.assignment.generation > generation ||
        stored.assignment.recipeRevision > recipeRevision ||
        (stored.assignment.secretsRevision ?? 0) > secretsRevision
      : (stored.purged?.generation ?? 0) >= generation;
    this.update(record, {
      ...(isNewer && { assignment: stored.assignment }),
      purged: stored.purged,
      origin: laterOf(record.origin, stored.origin),
      volumeSets: withoutSuperseded(record, stored),
      storedVolumeSetId: stored.storedVolumeSetId,
      reservedGeneration: stored.backendGeneration,
      // A guest keeps the generation that it was bound under.
      ...(!guestOf(record.status) && {
        backendGeneration: Math.max(record.backendGeneration, stored.backendGeneration),
      }),
    });
  }

  /** Writes a new assignment to the store, and then to the database. Call `claim` first. */
  async assign(record: ComputerRecord, params: Omit<Assignment, 'recipeRevision'>): Promise<Assignment> {
    const assignment = { ...record.assignment, ...params, ...revised(record.assignment, params.recipe) };
    await this.restate(record, assignment);
    this.update(record, { assignment });
    return assignment;
  }

  /** Reserves the next backend generation in the store, and resolves to it. Call `claim` first. */
  async reserve(record: ComputerRecord, assignment: Assignment): Promise<number> {
    const backendGeneration = highestGenerationOf(record) + 1;
    if (!record.origin) this.update(record, { origin: { backendGeneration } });
    await this.#writeMarks(record, { assignment, backendGeneration });
    return backendGeneration;
  }

  /** Makes the next backend start clean, on any daemon. If the store fails, that still holds on this one. */
  async beginAnew(record: ComputerRecord): Promise<void> {
    await this.claim(record).finally(() =>
      this.update(record, { origin: { backendGeneration: highestGenerationOf(record) + 1 } }),
    );
    if (record.assignment) await this.restate(record, record.assignment);
  }

  /** Writes an assignment to the store, without reserving a backend generation. */
  async restate(record: ComputerRecord, assignment: Assignment): Promise<void> {
    await this.#writeMarks(record, { assignment, backendGeneration: highestGenerationOf(record) });
  }

  async #deleteAll(prefix: string, keptKey?: string): Promise<void> {
    for (const { key } of await this.#store.list(prefix)) if (key !== keptKey) await this.#store.delete(key);
  }

  async #readMarks(record: ComputerRecord): Promise<Marks | undefined> {
    const newest = (await this.#store.list(marksPrefix(record))).at(-1);
    const stored = newest && (await readJson(this.#store, newest.key, marks));
    if (!stored) return undefined;
    const { assignment, volumeSetId = assignment && record.id, ...rest } = stored;
    return {
      ...rest,
      assignment: assignment && this.#opened(record, assignment),
      storedVolumeSetId: volumeSetId ?? undefined,
    };
  }

  #parse(row: string): ComputerRecord {
    const record = JSON.parse(row);
    return { ...record, assignment: record.assignment && this.#opened(record, record.assignment) };
  }

  /** A recipe's setup and variables may hold secrets too. */
  #sealed(record: ComputerRecord, { recipe, secrets, ...rest }: Assignment): SealedAssignment {
    const seal = (value: object) => this.#key.seal(toJson(value), marksPrefix(record)).toString('base64');
    return { ...rest, recipe: seal(recipe), ...(secrets && { secrets: seal(secrets) }) };
  }

  #opened(record: ComputerRecord, { recipe, secrets, ...rest }: SealedAssignment): Assignment {
    const open = (text: string) =>
      JSON.parse(this.#key.open(Buffer.from(text, 'base64'), marksPrefix(record)).toString());
    return { ...rest, recipe: open(recipe), ...(secrets && { secrets: open(secrets) }) };
  }

  /**
   * Writes the assignment and the generations to the store, and resolves to their key. Each daemon writes under its own
   * owner epoch, so a displaced daemon cannot lower its successor's generations. The write counts only if this daemon
   * still owns the User afterwards, since any successor is then sure to read it.
   */
  async #writeMarks(record: ComputerRecord, { assignment, ...rest }: Marks): Promise<string> {
    const ownerEpoch = this.#ownership.of(record.userId);
    const key = `${marksPrefix(record)}${numbered(await ownerEpoch.claim())}.json`;
    const assigned = assignment && {
      assignment: this.#sealed(record, assignment),
      origin: record.origin,
      volumeSetId: currentVolumeSetOf(record, assignment.providerId)?.id ?? record.storedVolumeSetId ?? null,
    };
    await this.#store.put(key, toJson({ purged: record.purged, ...rest, ...assigned }));
    await ownerEpoch.confirm();
    return key;
  }
}

/** A restore that follows a destroy has the generation that the destroy named. */
function laterOf(own: Origin | undefined, stored: Origin | undefined): Origin | undefined {
  if (!own || !stored) return own ?? stored;
  const lead = own.backendGeneration - stored.backendGeneration;
  return lead > 0 || (lead === 0 && own.checkpointId) ? own : stored;
}

/** Sets the current volumes aside if a checkpoint has all of them, and another daemon has since gone on with others. */
function withoutSuperseded(record: ComputerRecord, stored: Marks): ComputerRecord['volumeSets'] {
  const { status, volumeSets, assignment, backendGeneration } = record;
  const current = currentVolumeSetOf(record, assignment?.providerId);
  const hasMovedOn = stored.backendGeneration > backendGeneration && stored.storedVolumeSetId !== current?.id;
  if (!hasMovedOn || !isStopped(status) || status.isUnsynced || !status.checkpointId) return volumeSets;
  return volumeSets.map((volumeSet) => (volumeSet === current ? { ...volumeSet, use: 'left' } : volumeSet));
}

function highestGenerationOf({ backendGeneration, reservedGeneration = 0 }: ComputerRecord): number {
  return Math.max(backendGeneration, reservedGeneration);
}

function marksPrefix({ id, userId }: ComputerRecord): string {
  return `${userPrefix(userId)}computers/${id}/`;
}

function blankRecord(userId: string, forkId?: string): ComputerRecord {
  return {
    id: computerIdOf(userId, forkId),
    userId,
    forkId,
    status: { name: 'unprovisioned' },
    backendGeneration: 0,
    volumeSets: [],
  };
}
