import { z } from 'zod';
import { type Recipe, recipe } from '../protocol/recipe.js';
import type { State } from '../state/state.js';
import { numbered, userPrefix } from '../stores/format.js';
import { type ObjectStore, readJson, toJson } from '../stores/object-store.js';
import type { Ownership } from '../stores/ownership.js';
import type { SecretKey } from '../stores/secret-key.js';
import { computerIdOf } from './ids.js';

export interface Assignment {
  providerId: string;
  generation: number;
  recipe: Recipe;
}

/** What outlives the daemon of one Computer. */
export interface ComputerRecord {
  id: string;
  userId: string;
  state: 'unprovisioned' | 'running' | 'hibernated' | 'lost' | 'destroyed';
  assignment?: Assignment;
  backendGeneration: number;
  /** The one guest that may be adopted without a rebind. */
  backend?: { containerId: string; guestId: string };
  /** The providers that may hold volumes of it. */
  volumesOn: string[];
  /** Whether its volumes are known to hold no durable file that the store lacks. */
  synced: boolean;
}

const marks = z.object({
  backendGeneration: z.int(),
  assignment: z.object({ providerId: z.string(), generation: z.int(), recipe: z.string() }),
});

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

  all(): ComputerRecord[] {
    return this.#state.all<{ record: string }>('SELECT record FROM computers').map((row) => JSON.parse(row.record));
  }

  /** A User that this daemon has not served gets what the store knows, if anything. */
  async load(userId: string): Promise<ComputerRecord> {
    const id = computerIdOf(userId);
    const [row] = this.#state.all<{ record: string }>('SELECT record FROM computers WHERE id = ?', id);
    if (row) return JSON.parse(row.record);
    const blank: ComputerRecord = {
      id,
      userId,
      state: 'unprovisioned',
      backendGeneration: 0,
      volumesOn: [],
      synced: true,
    };
    return { ...blank, ...(await this.#readMarks(blank)) };
  }

  update(record: ComputerRecord, changes: Partial<ComputerRecord>): void {
    this.#state.run(
      'INSERT OR REPLACE INTO computers VALUES (?, ?)',
      record.id,
      JSON.stringify({ ...record, ...changes }),
    );
    Object.assign(record, changes);
  }

  /** Makes sure that the User is this daemon's, and takes on what another daemon has recorded meanwhile. */
  async claim(record: ComputerRecord, { takeBack = false } = {}): Promise<void> {
    const tenure = this.#ownership.of(record.userId);
    await (takeBack ? tenure.takeBack() : tenure.confirm());
    const stored = await this.#readMarks(record);
    if (!stored) return;
    const isNewer = stored.assignment.generation > (record.assignment?.generation ?? 0);
    this.update(record, {
      assignment: isNewer ? stored.assignment : record.assignment,
      backendGeneration: Math.max(record.backendGeneration, stored.backendGeneration),
    });
  }

  /** The record has been claimed. */
  async assign(record: ComputerRecord, providerId: string, newRecipe: Recipe): Promise<Assignment> {
    const assignment = { providerId, generation: (record.assignment?.generation ?? 0) + 1, recipe: newRecipe };
    await this.#writeMarks(record, assignment, record.backendGeneration);
    this.update(record, { assignment });
    return assignment;
  }

  /** Commits a new backend under the next generation. The record has been claimed. */
  async bind(record: ComputerRecord, assignment: Assignment, backend: ComputerRecord['backend']): Promise<void> {
    const backendGeneration = record.backendGeneration + 1;
    await this.#writeMarks(record, assignment, backendGeneration);
    this.update(record, { backendGeneration, backend, state: 'running', synced: false });
  }

  async #readMarks(record: ComputerRecord): Promise<{ assignment: Assignment; backendGeneration: number } | undefined> {
    const newest = (await this.#store.list(marksPrefix(record))).at(-1);
    const stored = newest && (await readJson(this.#store, newest.key, marks));
    if (!stored) return undefined;
    const plain = this.#key.open(Buffer.from(stored.assignment.recipe, 'base64'), marksPrefix(record));
    return { ...stored, assignment: { ...stored.assignment, recipe: recipe.parse(JSON.parse(plain.toString())) } };
  }

  /**
   * Each owner writes under its own epoch, so a displaced one cannot lower its successor's marks. They count only if it
   * is still the owner afterwards, since the successor is then sure to read them.
   */
  async #writeMarks(record: ComputerRecord, assignment: Assignment, backendGeneration: number): Promise<void> {
    const tenure = this.#ownership.of(record.userId);
    const sealed = this.#key.seal(toJson(assignment.recipe), marksPrefix(record)).toString('base64');
    await this.#store.put(
      `${marksPrefix(record)}${numbered(await tenure.claim())}.json`,
      toJson({ backendGeneration, assignment: { ...assignment, recipe: sealed } }),
    );
    await tenure.confirm();
  }
}

function marksPrefix({ id, userId }: ComputerRecord): string {
  return `${userPrefix(userId)}computers/${id}/`;
}
