import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import * as z from 'zod';
import { LEFT_OUT, type Schema } from './database-calls.js';
import { type Entries, keyAt, placeOf } from './database-entries.js';
import type { DatabaseView } from './database-view.js';
import type { Jar } from './jars.js';
import { type Changes, Replica, type Valued } from './replica.js';

const schemaIn = (entry: Valued | undefined): Schema | null => (entry ? JSON.parse(entry.value) : null);

/** The prefix of Chromium's file names for an origin, such as `https_example.com_0`. */
function identifierOf(origin: string): string {
  const { protocol, hostname, port } = new URL(origin);
  return `${protocol.slice(0, -1)}_${hostname.replace(/:/g, '_')}_${port || 0}`;
}

export function hasDatabases(profile: string, origin: string): boolean {
  const directory = join(profile, 'Default/IndexedDB');
  return existsSync(directory) && readdirSync(directory).some((name) => name.startsWith(identifierOf(origin)));
}

/** Merges one origin's IndexedDB in one browser with a jar, record by record. */
export class DatabaseReplica {
  readonly #view: DatabaseView;
  readonly #jar: Jar;
  readonly #origin: string;
  readonly #file: string;
  #replica = Replica.fresh<Valued>();
  /** The jar's entries at the last exchange. A change replaces that map, so identity shows changes. */
  #given?: Entries;
  /**
   * The keys that this profile has shared, in this run of the browser or an earlier one. Without them, a record that
   * another browser has deleted meanwhile could not be told from one that the jar has never had.
   */
  #shared: Set<string>;
  /** The keys at which the browser must take the jar's entry, whatever it holds. */
  #owed: Set<string>;

  constructor(view: DatabaseView, jar: Jar, profile: string, origin: string) {
    this.#view = view;
    this.#jar = jar;
    this.#origin = origin;
    this.#file = join(profile, 'shared-records', `${identifierOf(origin)}.json`);
    this.#shared = readKeys(this.#file);
    this.#owed = new Set(this.#shared);
  }

  get isBehind(): boolean {
    const entries = this.#jar.databases.get(this.#origin);
    return entries !== undefined && entries !== this.#given;
  }

  get isOwed(): boolean {
    return this.#owed.size > 0;
  }

  async exchange(options: { eager: boolean; isInUse: () => boolean; onPublished: () => void }): Promise<void> {
    const { databases } = this.#jar;
    const known = () => [...this.#shared, ...(databases.get(this.#origin)?.keys() ?? [])];
    const now = await this.#view.read(known(), options.eager);
    // The jar may have dropped the origin to stay within its size limit. That must not count as a logout.
    if (!databases.has(this.#origin)) {
      this.#replica = Replica.fresh();
      this.#owed.clear();
    }
    const entries = new Map(databases.get(this.#origin));
    const { published, due } = this.#merge(now, entries);
    if (published) {
      databases.delete(this.#origin);
      databases.set(this.#origin, entries);
    }
    this.#given = databases.get(this.#origin);
    const blocked = [...this.#owed].filter((key) => this.#view.blocked.has(placeOf(key)[0]));
    this.#owed = new Set([...blocked, ...due.keys()]);
    this.#noteShared(new Set([...entries.keys(), ...this.#owed]));
    if (published) options.onPublished();
    if (due.size === 0) return;

    const done: string[] = [];
    for (const [name, keys] of byDatabase(due.keys())) {
      const records = keys.flatMap((entry) => {
        const [, store, key] = placeOf(entry);
        return store === undefined || key === undefined ? [] : { store, key, value: due.get(entry)?.value ?? null };
      });
      const change = { name, schema: schemaIn(entries.get(keyAt(name))), records, isInUse: options.isInUse() };
      if (await this.#view.write(change).catch(() => false)) done.push(...keys);
    }
    const after = await this.#view.read(known(), false);
    this.#replica.confirm(due, after);
    for (const key of done) this.#owed.delete(key);
    for (const [key, wanted] of due) if (after.get(key)?.value === wanted?.value) this.#owed.delete(key);
    this.#noteShared(new Set([...entries.keys(), ...this.#owed]));
  }

  #merge(now: Entries, entries: Entries): { published: boolean; due: Changes<Valued> } {
    for (const key of this.#owed) this.#replica.disregard(key, now);
    let { published, due } = this.#replica.exchange(now, entries);
    for (const [name, keys] of byDatabase(entries.keys())) {
      const key = keyAt(name);
      const [own, shared] = [schemaIn(now.get(key)), schemaIn(entries.get(key))];
      // Taking a lower version would delete a database that the jar has never seen.
      const isAhead = own && shared && own.version > shared.version && !this.#shared.has(key);
      if (shared && !isAhead) continue;
      published = true;
      due.delete(key);
      // One browser has deleted a database while another wrote to it. This browser's side decides whether it stays.
      if (own) entries.set(key, { value: JSON.stringify(own) });
      else for (const orphan of keys) entries.delete(orphan);
    }
    due = new Map([...due].filter(([, wanted]) => wanted?.value !== LEFT_OUT));
    return { published, due };
  }

  #noteShared(keys: Set<string>): void {
    if (keys.size === this.#shared.size && [...keys].every((key) => this.#shared.has(key))) return;
    this.#shared = keys;
    try {
      mkdirSync(dirname(this.#file), { recursive: true });
      writeFileSync(this.#file, JSON.stringify([...keys]));
    } catch {
      // A full volume must not keep the logins from the store.
    }
  }
}

function byDatabase(keys: Iterable<string>): Map<string, string[]> {
  const groups = new Map<string, string[]>();
  for (const key of keys) {
    const [name] = placeOf(key);
    const group = groups.get(name) ?? [];
    group.push(key);
    groups.set(name, group);
  }
  return groups;
}

function readKeys(file: string): Set<string> {
  try {
    return new Set(z.array(z.string()).parse(JSON.parse(readFileSync(file, 'utf8'))));
  } catch {
    return new Set();
  }
}
