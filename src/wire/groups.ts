/**
 * A group is a set of files that are usable only together, such as a database and its log. It is given by its scopes:
 * paths that need not exist, each with all that is below it. The empty path stands for the root.
 */
import { posix } from 'node:path';
import { ancestorsOf, parentOf, relativePath } from './files.js';

export type Group = string[];

/** Whether there is anything at a path of the root. */
export type Has = (path: string) => boolean;

/** A database's log has the database's name and one of these endings. The last is DuckDB's, the others SQLite's. */
const LOG_ENDINGS = ['-wal', '-journal', '.wal'];

/** A directory with all of these names is one store: LevelDB and its descendants, PostgreSQL, and Mercurial. */
const STORE_MARKERS = [
  ['CURRENT', 'LOCK'],
  ['PG_VERSION', 'global'],
  ['00changelog.i', 'requires'],
];

/** Linux's limit. */
const NAME_BYTES_MAX = 255;

/** What git keeps only while a command runs. Restored without that command, a lock would block every later one. */
const GIT_TRANSIENT = /(\.lock|(^|\/)gc\.pid|(^|\/)objects\/[^/]+\/tmp_[^/]+)$/;

/** The root, the path's ancestors and the path itself, outermost first. */
export function scopesAround(path: string): string[] {
  return path === '' ? [''] : ['', ...ancestorsOf(path), path];
}

/** If the path is named like a database's log, the path of that database. */
export function databaseOf(path: string): string | undefined {
  const ending = LOG_ENDINGS.find((one) => path.endsWith(one));
  return ending && relativePath.safeParse(path.slice(0, -ending.length)).data;
}

/** The paths that a database at this path, or with a log at this path, would use. The database comes first. */
export function familyOf(path: string): Group {
  const database = databaseOf(path) ?? path;
  const logs = LOG_ENDINGS.map((ending) => database + ending);
  return [database, ...logs.filter((log) => log === path || Buffer.byteLength(posix.basename(log)) <= NAME_BYTES_MAX)];
}

function holdsAll(directory: string, names: string[], has: Has): boolean {
  return names.every((name) => has(posix.join(directory, name)));
}

/** A bare repository is recognised as git does it. Linked worktrees and submodules keep their state inside one. */
export function isGitDirectory(path: string, has: Has): boolean {
  return posix.basename(path) === '.git' || holdsAll(path, ['HEAD', 'objects', 'refs'], has);
}

/** Whether all that is in the directory is one group. */
export function isStoreDirectory(path: string, has: Has): boolean {
  return isGitDirectory(path, has) || STORE_MARKERS.some((names) => holdsAll(path, names, has));
}

/** Returns a function that gives the first scope of a path's group, as far as names tell. */
export function leadersByName(has: Has): (path: string) => string {
  const stores = new Map<string, boolean>();
  const isStore = (directory: string) => {
    if (!stores.has(directory)) stores.set(directory, isStoreDirectory(directory, has));
    return stores.get(directory);
  };
  return (path) => scopesAround(parentOf(path)).find(isStore) ?? databaseOf(path) ?? path;
}

/** Whether a file means something only to running programs: a lock of git's, or SQLite's shared memory. */
export function isTransient(path: string, has: Has): boolean {
  if (path.endsWith('-shm')) return has(path.replace(/shm$/, 'wal'));
  return GIT_TRANSIENT.test(path) && ['', ...ancestorsOf(path)].some((above) => isGitDirectory(above, has));
}

/** Finds the group of a path. Groups that overlap are merged. */
export class Groups {
  readonly #byScope = new Map<string, Group>();

  constructor(groups: Iterable<Group> = []) {
    // An outer scope sorts before those inside it, so a scope can overlap only with one that is already there.
    const memberships = [...groups].flatMap((group) => group.map((scope) => ({ scope, group })));
    const leaders = new Map<Group, Group>();
    const leaderOf = (group: Group): Group => {
      const next = leaders.get(group);
      return next ? leaderOf(next) : group;
    };
    for (const { scope, group } of memberships.sort((a, b) => a.scope.length - b.scope.length)) {
      const other = this.of(scope);
      if (!other) this.#byScope.set(scope, group);
      else if (leaderOf(other) !== leaderOf(group)) leaders.set(leaderOf(group), leaderOf(other));
    }
    const merged = new Map<Group, Group>();
    for (const [scope, group] of this.#byScope) {
      const scopes = merged.get(leaderOf(group)) ?? [];
      scopes.push(scope);
      merged.set(leaderOf(group), scopes);
      this.#byScope.set(scope, scopes);
    }
  }

  get all(): Group[] {
    return [...new Set(this.#byScope.values())];
  }

  of(path: string): Group | undefined {
    if (this.#byScope.size === 0) return undefined;
    const scope = scopesAround(path).find((one) => this.#byScope.has(one));
    return scope === undefined ? undefined : this.#byScope.get(scope);
  }
}
