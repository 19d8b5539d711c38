/** Copies a layer into the system directories of a new container. */
import { appendFileSync, mkdirSync, readlinkSync, realpathSync, renameSync, rmSync, type Stats } from 'node:fs';
import { dirname } from 'node:path';
import { INFO, listsIn, packageOf, packagesIn, pathsIn } from './dpkg.js';
import { copyEntry, entriesBelow, entryAt, namesIn, textOf } from './files.js';
import { DATA, KEPT } from './places.js';

const REPLACED = '/var/tmp/computerd-replaced';

/** Another image's packages have other files, so these are made again when the packages are installed there. */
const DERIVED = /^\/(var\/lib\/(dpkg|apt)|var\/cache\/debconf|etc\/alternatives|etc\/ld\.so\.cache)(\/|$)/;

/** Tables with a name and a number on each line. The second of each pair has a line for each of the first's names. */
const ACCOUNTS = [
  ['/etc/passwd', '/etc/shadow'],
  ['/etc/group', '/etc/gshadow'],
] as const;

/** Changes to the system that can be undone without running any program, since they may break every program. */
export class Changes {
  readonly #made: string[] = [];
  readonly #replaced: string[] = [];

  async put(from: string, path: string, stats: Stats): Promise<void> {
    if (stats.isDirectory() && entryAt(`${path}/`)?.isDirectory()) return;
    this.remove(path);
    mkdirSync(dirname(path), { recursive: true });
    this.#made.push(path);
    await copyEntry(from, path, stats);
  }

  /** Neither a directory of the image nor a file on the volume can be moved aside, so these do not come back. */
  remove(path: string): void {
    const old = entryAt(path);
    if (!old) return;
    if (old.isDirectory() || realpathSync(dirname(path)).startsWith(`${KEPT}/`)) {
      rmSync(path, { recursive: true });
      return;
    }
    mkdirSync(REPLACED, { recursive: true });
    renameSync(path, `${REPLACED}/${this.#replaced.length}`);
    this.#replaced.push(path);
  }

  undo(): void {
    for (const path of this.#made.reverse()) rmSync(path, { recursive: true, force: true });
    for (const [index, path] of this.#replaced.entries()) renameSync(`${REPLACED}/${index}`, path);
  }

  keep(): void {
    rmSync(REPLACED, { recursive: true, force: true });
  }
}

/** For the image that the layer was made on. Resolves to the layer's paths. */
export async function putBackAll(layer: string, changes: Changes): Promise<string[]> {
  for (const path of obsoleteUnder(layer)) if (!entryAt(`${path}/`)?.isDirectory()) changes.remove(path);
  const entries = [...entriesBelow(layer)];
  for (const [path, stats] of entries) await changes.put(layer + path, path, stats);
  return entries.map(([path]) => path);
}

/** The image's files of the packages that have been removed or upgraded. */
function obsoleteUnder(layer: string): string[] {
  const known = new Set(packagesIn(layer).map(({ name }) => name));
  if (known.size === 0) return [];
  const lists = listsIn(layer);
  const owned = new Set(lists.flatMap((list) => pathsIn(list, layer)));
  const isRemoved = (path: string) => path.includes('.') && !known.has(packageOf(path));
  const removed = namesIn(INFO)
    .map((name) => `${INFO}/${name}`)
    .filter(isRemoved);
  const paths = [...lists, ...removed.filter((path) => path.endsWith('.list'))].flatMap((list) => pathsIn(list));
  return [...paths.filter((path) => path.startsWith('/usr/') && !owned.has(path)), ...removed];
}

/** For another image: puts back the configuration, the accounts, and what no package owns and the image lacks. */
export async function putBackOwn(layer: string, changes: Changes): Promise<void> {
  const owned = new Set(listsIn(layer).flatMap((list) => pathsIn(list, layer)));
  const isWanted = (path: string, stats: Stats) => {
    if (DERIVED.test(path) || ACCOUNTS.flat().some((table) => table === path)) return false;
    if (path.startsWith('/etc/') || isDataLink(layer + path, stats)) return true;
    return !owned.has(path) && !entryAt(path);
  };
  for (const [path, stats] of entriesBelow(layer))
    if (isWanted(path, stats)) await changes.put(layer + path, path, stats);
  for (const tables of ACCOUNTS) addAccounts(layer, tables);
}

/** For a layer that cannot be trusted: only the links to the packages' data. */
export async function putBackData(layer: string, changes: Changes): Promise<void> {
  for (const [path, stats] of entriesBelow(layer))
    if (isDataLink(layer + path, stats)) await changes.put(layer + path, path, stats);
}

function isDataLink(path: string, stats: Stats): boolean {
  return stats.isSymbolicLink() && readlinkSync(path).startsWith(`${DATA}/`);
}

/** An account whose name or number is taken in this image is left to its package. */
function addAccounts(layer: string, tables: readonly [string, string]): void {
  const rowsOf = (path: string) =>
    textOf(path)
      .split('\n')
      .map((line) => line.split(':'))
      .filter(({ length }) => length > 2);
  const taken = new Set(rowsOf(tables[0]).flatMap(([name, , number]) => [name, number]));
  const added = rowsOf(layer + tables[0]).flatMap(([name, , number]) =>
    taken.has(name) || taken.has(number) ? [] : name,
  );
  for (const table of tables)
    for (const row of rowsOf(layer + table)) if (added.includes(row[0])) appendFileSync(table, `${row.join(':')}\n`);
}
