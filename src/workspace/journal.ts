import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { Serial } from '../protocol/async.js';
import { ComputerError } from '../protocol/errors.js';
import { type ObjectStore, readJson, toJson } from '../stores/object-store.js';
import { content } from '../wire/files.js';

/** After this many entries a snapshot replaces them. */
const ENTRIES_PER_SNAPSHOT = 256;

/** A write gives up after losing this many races for the next entry. */
const ATTEMPTS_MAX = 50;

const version = z.object({
  path: z.string(),
  generationId: z.string(),
  /** Absent in a tombstone. */
  content: content.optional(),
  writtenAt: z.string(),
  writer: z.object({ kind: z.enum(['unattributed']) }),
  /** The marker of the directory that it was pushed from. */
  origin: z.string().optional(),
  /** The losing side of a conflict: kept, but never current. */
  conflict: z.literal(true).optional(),
});
export type Version = z.infer<typeof version>;

export type VersionName = Pick<Version, 'path' | 'generationId'>;

/** An entry holds the versions of one write, and a snapshot all versions up to its number. */
const page = z.object({ versions: z.array(version) });

export interface Change extends Omit<Version, 'generationId' | 'writtenAt'> {
  /** The path's current generation, tombstones included; null if it has none. Not checked for a conflict. */
  expected: string | null;
}

/**
 * One root's history in the store: numbered entries, each written only if its number is free, and snapshots that replace
 * them. Any number of these objects, in any number of processes, may share a root.
 */
export class Journal {
  readonly #store: ObjectStore;
  readonly #prefix: string;
  readonly #entriesPerSnapshot: number;
  readonly #turns = new Serial();
  readonly #history = new Map<string, Version[]>();
  readonly #current = new Map<string, Version>();
  /** In the order of writing. */
  #versions: Version[] = [];
  #snapshot = 0;
  #head = 0;

  constructor(store: ObjectStore, prefix: string, entriesPerSnapshot = ENTRIES_PER_SNAPSHOT) {
    this.#store = store;
    this.#prefix = prefix;
    this.#entriesPerSnapshot = entriesPerSnapshot;
  }

  /** The newest version of each path, tombstones included, as of the last refresh or write. */
  get current(): ReadonlyMap<string, Version> {
    return this.#current;
  }

  get newest(): VersionName | undefined {
    const last = this.#versions.at(-1);
    return last && { path: last.path, generationId: last.generationId };
  }

  holds({ path, generationId }: VersionName): boolean {
    return this.history(path).some((known) => known.generationId === generationId);
  }

  /** Oldest first. */
  history(path: string): readonly Version[] {
    return this.#history.get(path) ?? [];
  }

  refresh(): Promise<void> {
    return this.#turns.run(() => this.#catchUp());
  }

  /** Writes, in one entry, the changes whose paths are still as expected. Resolves to those once they are durable. */
  commit(changes: Change[]): Promise<Version[]> {
    return this.#turns.run(async () => {
      const writtenAt = new Date().toISOString();
      const drafts = changes.map(({ expected, ...rest }) => ({
        expected,
        version: { ...rest, generationId: randomUUID(), writtenAt },
      }));
      for (let attempt = 0; attempt < ATTEMPTS_MAX; attempt++) {
        const versions = drafts
          .filter(({ expected, version }) => version.conflict || expected === this.#generationOf(version.path))
          .map((draft) => draft.version);
        const [first] = versions;
        if (!first) return [];

        // Neither answer can be believed. A write may land and lose its reply, and a number may be free only because a
        // snapshot has passed it. Reading the journal back settles both.
        const failure = await this.#store.create(this.#keyOf('entries', this.#head + 1), toJson({ versions })).then(
          () => undefined,
          (error: unknown) => ({ error }),
        );
        await this.#catchUp();
        if (this.holds(first)) {
          // The write is safe either way, and the next one tries again.
          await this.#compact().catch(() => {});
          return versions;
        }
        if (failure) throw failure.error;
      }
      throw new ComputerError('provider-unavailable', 'Other writers keep changing this root.');
    });
  }

  #generationOf(path: string): string | null {
    return this.#current.get(path)?.generationId ?? null;
  }

  /** Nothing is applied until it is known that no snapshot has passed the entries that were read. */
  async #catchUp(): Promise<void> {
    let snapshot: { number: number; versions: Version[] } | undefined;
    for (let attempt = 0; attempt < ATTEMPTS_MAX; attempt++) {
      const start = snapshot?.number ?? this.#head;
      const entries = await this.#entriesAfter(start).catch(async (error: unknown) => {
        // An entry may be compacted away while it is being read.
        if ((await this.#newestSnapshot()) <= start) throw error;
        return [];
      });
      const newest = await this.#newestSnapshot();
      if (newest > start) {
        const found = await this.#read('snapshots', newest);
        snapshot = found && { number: newest, versions: found };
        continue;
      }
      if (snapshot) {
        this.#versions = [];
        this.#history.clear();
        this.#current.clear();
      }
      for (const versions of [snapshot?.versions ?? [], ...entries]) this.#apply(versions);
      this.#snapshot = newest;
      this.#head = start + entries.length;
      return;
    }
    throw new ComputerError('provider-unavailable', 'Other writers keep changing this root.');
  }

  async #entriesAfter(start: number): Promise<Version[][]> {
    const entries: Version[][] = [];
    for (;;) {
      const entry = await this.#read('entries', start + entries.length + 1);
      if (!entry) return entries;
      entries.push(entry);
    }
  }

  #apply(versions: Version[]): void {
    for (const next of versions) {
      this.#versions.push(next);
      const history = this.#history.get(next.path);
      if (history) history.push(next);
      else this.#history.set(next.path, [next]);
      if (!next.conflict) this.#current.set(next.path, next);
    }
  }

  async #compact(): Promise<void> {
    if (this.#head - this.#snapshot < this.#entriesPerSnapshot) return;
    await this.#store.create(this.#keyOf('snapshots', this.#head), toJson({ versions: this.#versions }));
    this.#snapshot = this.#head;
    for (const key of await this.#store.list(this.#prefix)) {
      if (numberOf(key) <= this.#head && key !== this.#keyOf('snapshots', this.#head)) await this.#store.delete(key);
    }
  }

  async #newestSnapshot(): Promise<number> {
    return numberOf((await this.#store.list(`${this.#prefix}snapshots/`)).at(-1) ?? '0.json');
  }

  async #read(folder: 'entries' | 'snapshots', number: number): Promise<Version[] | undefined> {
    return (await readJson(this.#store, this.#keyOf(folder, number), page))?.versions;
  }

  #keyOf(folder: 'entries' | 'snapshots', number: number): string {
    return `${this.#prefix}${folder}/${String(number).padStart(12, '0')}.json`;
  }
}

function numberOf(key: string): number {
  return Number(/(\d+)\.json$/.exec(key)?.[1]);
}
