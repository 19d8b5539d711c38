import { z } from 'zod';
import { type Recipe, recipe } from '../protocol/recipe.js';
import type { State } from '../state/state.js';
import { userPrefix } from '../stores/format.js';
import { type ObjectStore, readJson, toJson } from '../stores/object-store.js';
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

  constructor(state: State, store: ObjectStore, key: SecretKey) {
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

  async assign(record: ComputerRecord, providerId: string, newRecipe: Recipe): Promise<Assignment> {
    const stored = await this.#readMarks(record);
    const generation = Math.max(record.assignment?.generation ?? 0, stored?.assignment.generation ?? 0) + 1;
    const assignment = { providerId, generation, recipe: newRecipe };
    const backendGeneration = Math.max(record.backendGeneration, stored?.backendGeneration ?? 0);
    await this.#writeMarks(record, assignment, backendGeneration);
    this.update(record, { assignment });
    return assignment;
  }

  /** Commits a new backend under the next generation. */
  async bind(record: ComputerRecord, assignment: Assignment, backend: ComputerRecord['backend']): Promise<void> {
    const stored = await this.#readMarks(record);
    const backendGeneration = Math.max(record.backendGeneration, stored?.backendGeneration ?? 0) + 1;
    const newest = stored && stored.assignment.generation > assignment.generation ? stored.assignment : assignment;
    await this.#writeMarks(record, newest, backendGeneration);
    this.update(record, { backendGeneration, backend, state: 'running', synced: false });
  }

  async #readMarks(record: ComputerRecord): Promise<{ assignment: Assignment; backendGeneration: number } | undefined> {
    const stored = await readJson(this.#store, marksKey(record), marks);
    if (!stored) return undefined;
    const opened = recipe.parse(
      JSON.parse(this.#key.open(Buffer.from(stored.assignment.recipe, 'base64'), marksKey(record)).toString()),
    );
    return { ...stored, assignment: { ...stored.assignment, recipe: opened } };
  }

  #writeMarks(record: ComputerRecord, assignment: Assignment, backendGeneration: number): Promise<void> {
    const sealed = this.#key.seal(toJson(assignment.recipe), marksKey(record)).toString('base64');
    return this.#store.put(
      marksKey(record),
      toJson({ backendGeneration, assignment: { ...assignment, recipe: sealed } }),
    );
  }
}

function marksKey({ id, userId }: ComputerRecord): string {
  return `${userPrefix(userId)}computers/${id}.json`;
}
