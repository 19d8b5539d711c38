/**
 * Finds where a large root may be out of sync, at a cost that follows the size of the change. It only narrows the search:
 * what to do at those paths is decided by ordinary passes.
 */
import { ancestorsOf, isWithin, parentOf, sameContent } from '../../wire/files.js';
import { entryOf } from '../stored/facts.js';
import type { Listed, Outlined } from './live-root.js';
import { mountedForm, type Sides } from './survey.js';

export interface Difference {
  /** A path, with all that is below it. */
  scope: string;
  /** How many entries the Computer has there. */
  entries: number;
}

/** No scope lies inside another. A new directory with more than `entriesMax` below it is replaced by its entries. */
export async function findDifferences(sides: Sides, entriesMax: number): Promise<Difference[]> {
  const { root, syncBase, journal, writable } = sides;
  const directories = await root.outline();
  const sizes = sizesOf(directories);
  const skipped = new Set(directories.flatMap(({ path, entries }) => (entries === undefined ? path : [])));
  const scopes = new Map([...changedInStore(sides), ...skipped].map((path) => [path, sizes.get(path) ?? 1]));

  const digests = syncBase.cleanDirectories();
  const isNew = (path: string) => path !== '' && syncBase.at(path)?.type !== 'directory';
  const isSplit = (path: string) =>
    writable && Number(sizes.get(path)) > entriesMax && !syncBase.at(path) && !journal.catalogue.at(path);
  const toList: string[] = [];
  for (const { path, digest } of directories) {
    if ((digest !== null && digests.get(path) === digest) || isWithin(path, scopes)) continue;
    if (!isNew(path) || isSplit(path)) toList.push(path);
    else scopes.set(path, sizes.get(path) ?? 1);
  }
  const listed = new Set(toList);
  const clean: Pick<Listed, 'path' | 'digest'>[] = [];
  for await (const { path, digest, ...found } of root.list(toList)) {
    const changed = changedIn(found, syncBase.stampsIn(path), path, skipped);
    if (changed.size === 0) clean.push({ path, digest });
    for (const [one, isThere] of changed)
      if (!(isThere && listed.has(one) && isSplit(one))) scopes.set(one, isThere ? (sizes.get(one) ?? 1) : 0);
  }
  syncBase.markClean(clean);
  return [...scopes]
    .filter(([scope]) => scope === '' || !isWithin(parentOf(scope), scopes))
    .map(([scope, entries]) => ({ scope, entries }));
}

/** The number of entries in each directory's subtree, itself included. */
function sizesOf(directories: Outlined[]): Map<string, number> {
  const sizes = new Map(directories.map(({ path }) => [path, 1]));
  for (const { path, entries = 0 } of directories)
    for (const above of path === '' ? [''] : ['', ...ancestorsOf(path), path])
      sizes.set(above, (sizes.get(above) ?? 1) + entries);
  return sizes;
}

/** The entries of one directory that differ from the sync base, each with whether the Computer has it. */
function changedIn(
  { entries, obstacles }: Omit<Listed, 'path' | 'digest'>,
  known: Map<string, string | null>,
  directory: string,
  skipped: ReadonlySet<string>,
): Map<string, boolean> {
  const changed = new Map([...known.keys()].map((path) => [path, false]));
  for (const { path, stamp } of entries) {
    if (path === directory || (stamp !== null && known.get(path) === stamp)) changed.delete(path);
    else changed.set(path, true);
  }
  // A skipped directory is a scope of every sync anyway, so it need not keep its parent from being clean.
  for (const { path } of obstacles) {
    if (skipped.has(path)) changed.delete(path);
    else changed.set(path, true);
  }
  return changed;
}

/** The paths at which the store differs from the sync base. Only versions that came after the last such check are compared. */
function changedInStore({ journal: { catalogue }, syncBase, writable }: Sides): string[] {
  const { comparedEntry } = syncBase;
  const changed: string[] = [];
  let [newest, firstChanged] = [Math.max(comparedEntry, catalogue.horizon), Infinity];
  for (const { path, generationId, content } of catalogue.current.values()) {
    const entry = entryOf(generationId);
    if (entry <= comparedEntry) continue;
    newest = Math.max(newest, entry);
    if (sameContent(syncBase.at(path), content && mountedForm(content, writable))) continue;
    changed.push(path);
    firstChanged = Math.min(firstChanged, entry);
  }
  // A deletion that has expired has left no version.
  const expired =
    catalogue.horizon > comparedEntry ? syncBase.paths().filter((path) => !catalogue.current.has(path)) : [];
  if (expired.length === 0) syncBase.markCompared(Math.min(newest, firstChanged - 1));
  return [...changed, ...expired];
}
