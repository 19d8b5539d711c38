/** A pass holds all that it covers in memory. So a large root is synced in slices, and only where it has changed. */
import { HINTS_MAX } from '../../wire/calls.js';
import { sizeOfAll } from '../../wire/chunks.js';
import { isWithin } from '../../wire/files.js';
import type { Catalogue } from '../stored/catalogue.js';
import { type Difference, findDifferences } from './differences.js';
import type { PassSides } from './pass.js';
import { syncPass } from './sync-pass.js';
import type { SyncReport } from './sync-report.js';

/** A pass covers up to this many entries, unless they belong together. */
const SLICE_ENTRIES_MAX = 1000;

/** Slices cost round trips. So a root of up to this many entries is filled or restored in one pass, which memory allows. */
const UNSLICED_ENTRIES_MAX = 25_000;

export async function syncScopes(
  sides: PassSides,
  scopes: string[],
  report: SyncReport,
  { entriesMax, unslicedMax } = { entriesMax: SLICE_ENTRIES_MAX, unslicedMax: UNSLICED_ENTRIES_MAX },
): Promise<void> {
  const { syncBase, journal, user } = sides;
  const room = unslicedMax - journal.catalogue.entries;
  const isLarge = journal.catalogue.entries > entriesMax && (scopes.includes('') || !syncBase.restored);
  if (!syncBase.restored && room >= 0) return void (await syncPass(sides, [''], report));
  if (!syncBase.restored && !(await restoreInSlices(sides, report, entriesMax))) return;
  if (!isLarge && (await syncPass(sides, scopes, report, Math.max(entriesMax, room)))) return;

  const differences = await findDifferences(sides, entriesMax);
  const gone = differences.filter(({ entries }) => entries === 0);
  // As within one pass, deletions go last, and what they will free counts as free from the start.
  const freed = gone
    .flatMap(({ scope }) => [scope, ...journal.catalogue.below(scope)])
    .flatMap((path) => journal.catalogue.at(path)?.content ?? []);
  const ceilingBytes = Math.max(user.quotaBytes, user.usedBytes) + sizeOfAll(freed);
  // A pass covers all of a group, and so perhaps scopes of later slices.
  const covered = new Set<string>();
  for (const slice of slicesOf([...differences.filter(({ entries }) => entries > 0), ...gone], entriesMax)) {
    const left = slice.filter((scope) => !isWithin(scope, covered));
    if (left.length > 0)
      for (const scope of (await syncPass({ ...sides, ceilingBytes }, left, report)) ?? []) covered.add(scope);
  }
  report.scanned.add('');
}

/** Resolves to whether the Computer has got all that the store has. */
async function restoreInSlices(sides: PassSides, report: SyncReport, entriesMax: number): Promise<boolean> {
  const [restoring, known] = [{ isWhole: true }, report.problems.length];
  const subtrees = subtreesOf(sides.journal.catalogue, '', entriesMax);
  for (const slice of slicesOf(subtrees, entriesMax))
    if (slice.length > 0) await syncPass({ ...sides, restoring }, slice, report);
  // Nothing has been stored from the Computer yet, so these passes do not count as scans.
  report.scanned.clear();
  if (!restoring.isWhole) return false;
  sides.syncBase.markRestored();
  // The passes that follow meet the same problems.
  report.problems.length = known;
  return true;
}

/** Subtrees of at most `entriesMax` that together hold all that is below the directory. */
function subtreesOf(catalogue: Catalogue, directory: string, entriesMax: number): Difference[] {
  return [...catalogue.childrenOf(directory)].flatMap((scope) => {
    const entries = 1 + [...catalogue.below(scope)].length;
    return entries > entriesMax ? subtreesOf(catalogue, scope, entriesMax) : { scope, entries };
  });
}

function* slicesOf(differences: Difference[], entriesMax: number): Generator<string[]> {
  let [slice, count] = [[] as string[], 0];
  for (const { scope, entries } of differences) {
    if (slice.length === HINTS_MAX || count + entries > entriesMax) {
      yield slice;
      [slice, count] = [[], 0];
    }
    slice.push(scope);
    count += entries;
  }
  yield slice;
}
