/** Decides which files of a root belong together. */
import { closeSync, constants, openSync, readSync } from 'node:fs';
import { join } from 'node:path';
import { MINUTE_MS } from '../../base/units.js';
import { parentOf } from '../../wire/files.js';
import {
  databaseOf,
  familyOf,
  type Group,
  Groups,
  type Has,
  isStoreDirectory,
  scopesAround,
} from '../../wire/groups.js';
import { onDisk } from '../../wire/names.js';
import type { IsIgnored } from './ignore-rules.js';
import { peek, presenceIn } from './inspect.js';
import type { Writer, Writers } from './writers.js';

const SQLITE_HEADER = Buffer.from('SQLite format 3\0');

/** The size of a database is a multiple of this. */
const PAGE_BYTES_MIN = 512n;

/** A process's files stay a group for this long after it was last seen, so that its last writes are stored together. */
const REMEMBERED_MS = 2 * MINUTE_MS;

function startsLikeSqlite(absolute: string): boolean {
  try {
    const file = openSync(onDisk(absolute), constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    try {
      const start = Buffer.alloc(SQLITE_HEADER.length);
      return readSync(file, start) === start.length && start.equals(SQLITE_HEADER);
    } finally {
      closeSync(file);
    }
  } catch {
    // Hashing reports a file that cannot be read.
    return false;
  }
}

export class Grouping {
  readonly #directory: string;
  readonly #has: Has;
  readonly #byProcess = new Map<number, { group: Group; seenAt: number }>();

  constructor(directory: string) {
    this.#directory = directory;
    this.#has = presenceIn(directory);
  }

  /** Returns a function that gives a path's group as things are now, or undefined for a path that stands alone. */
  finder(writers: Writers, isIgnored: IsIgnored): (path: string) => Group | undefined {
    const stores = new Map<string, boolean>();
    const isStore = (directory: string) => {
      if (!stores.has(directory)) stores.set(directory, isStoreDirectory(directory, this.#has));
      return stores.get(directory);
    };
    const byName = (path: string): Group | undefined => {
      const store = scopesAround(parentOf(path)).find(isStore);
      return store !== undefined ? [store] : this.#isDatabase(path) ? familyOf(path) : undefined;
    };
    const inside = writers.all
      .filter(({ path, isOutput }) => !isOutput && path.startsWith(`${this.#directory}/`))
      .map((writer) => ({ ...writer, path: writer.path.slice(this.#directory.length + 1) }))
      .filter(({ path }) => !isIgnored(path, false));
    const ofProcesses = this.#ofProcesses(inside, byName);
    return (path) => {
      const named = byName(path);
      const shared = (named ?? [path]).flatMap((scope) => ofProcesses.of(scope) ?? []);
      return shared.length > 0 ? [...new Set([...(named ?? []), ...shared])] : named;
    };
  }

  #isDatabase(path: string): boolean {
    const stats = peek(join(this.#directory, path));
    if (databaseOf(path)) return !stats?.isDirectory();
    if (!stats?.isFile() || stats.size % PAGE_BYTES_MIN !== 0n) return false;
    return startsLikeSqlite(join(this.#directory, path)) || familyOf(path).slice(1).some(this.#has);
  }

  /**
   * The files that one process writes belong together, unless it only appends to them, as to logs. If it has locked one
   * of them, and writes another in or below the same directory, it is taken to own that whole directory. It never
   * owns the root, where unrelated programs work too.
   */
  #ofProcesses(writers: Writer[], byName: (path: string) => Group | undefined): Groups {
    const now = performance.now();
    for (const pid of new Set(writers.map((writer) => writer.pid))) {
      const own = writers.filter((writer) => writer.pid === pid);
      if (new Set(own.map(({ path }) => path)).size < 2) continue;
      if (own.every(({ how, hasLock }) => how === 'appending' && !hasLock)) continue;
      const scopesOf = ({ path, hasLock }: Writer): Group => {
        // SQLite locks its shared memory, which is named after the database.
        const named = byName(path.replace(/-shm$/, '-wal'));
        const home = parentOf(path);
        const isOwned = hasLock && own.some((other) => other.path !== path && other.path.startsWith(`${home}/`));
        return named ?? [isOwned ? home : path];
      };
      this.#byProcess.set(pid, { group: own.flatMap(scopesOf), seenAt: now });
    }
    for (const [pid, { seenAt }] of this.#byProcess) if (now - seenAt > REMEMBERED_MS) this.#byProcess.delete(pid);
    return new Groups([...this.#byProcess.values()].map(({ group }) => group));
  }
}
