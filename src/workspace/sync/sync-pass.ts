import { ancestorsOf } from '../../wire/files.js';
import { Pass, type PassSides } from './pass.js';
import { type Move, plan, type Verdict } from './planner.js';
import { pull } from './pull.js';
import { preserve, push } from './push.js';
import { type Survey, survey } from './survey.js';
import type { SyncReport } from './sync-report.js';

/**
 * Syncs some subtrees of a root once. A failure at one path goes in the report; a failure of the store is thrown. Resolves
 * to the subtrees that it covered, or does nothing and resolves to undefined if they have more than `entriesMax`.
 */
export async function syncPass(
  sides: PassSides,
  scopes: string[],
  report: SyncReport,
  entriesMax?: number,
): Promise<string[] | undefined> {
  const found = await survey(sides, scopes, entriesMax);
  if (!found) return undefined;
  try {
    await reconcile(sides, found, report);
    for (const scope of found.scopes) report.scanned.add(scope);
    return found.scopes;
  } finally {
    // If this fails, the next pass lets go of the copies.
    if (found.groups.all.length > 0) await sides.root.release().catch(() => {});
  }
}

async function reconcile(sides: PassSides, found: Survey, report: SyncReport): Promise<void> {
  const { syncBase, writable } = sides;
  for (const obstacle of found.obstacles) report.problems.push(obstacle);
  const blocked = new Set(found.obstacles.map(({ path }) => path));
  const moves = plan({ ...found, blocked, writable });
  const those = (...verdicts: Verdict[]) => moves.filter(({ verdict }) => verdicts.includes(verdict));
  const pass = new Pass(sides, found, report, moves);

  pass.agree(those('agree'));
  const adopted = [...found.recovered, ...those('agree').flatMap(({ path, wanted }) => (wanted ? path : []))];
  for (const path of new Set(adopted)) pass.count('adopted', path);

  const preserved = await preserve(pass, those('conflict'));
  const incoming = those('pull', 'restore', 'conflict');
  const ready = incoming.filter((move) => move.verdict !== 'conflict' || preserved.has(move));
  const applied = await pull(pass, withoutObstructed(pass, ready));
  if (sides.restoring) {
    sides.restoring.isWhole &&= applied === incoming.length;
    return;
  }
  if (!syncBase.restored && applied === incoming.length) syncBase.markRestored();

  if (syncBase.restored) await push(pass, those('push'));
  else if (those('push').length > 0)
    report.problems.push({ path: '', reason: 'busy', detail: 'nothing is stored from it until it is fully restored' });
}

/**
 * Drops and reports each move that would remove or replace a directory with an unsynced path in it, such as an ignored
 * file. Sync never deletes an unsynced path.
 */
function withoutObstructed({ found, report }: Pass, moves: Move[]): Move[] {
  const holders = new Map(
    found.obstacles.flatMap(({ path }) => ancestorsOf(path).map((above) => [above, path] as const)),
  );
  return moves.filter(({ path, wanted }) => {
    const inside = wanted?.type === 'directory' ? undefined : holders.get(path);
    const detail = `the store has no directory here, but ${JSON.stringify(inside)} is in it and is not synced; move or remove that`;
    if (inside) report.problems.push({ path, reason: 'failed', detail });
    return !inside;
  });
}
