import { RESTORE_PATHS_LISTED_MAX } from '../../protocol/limits.js';
import type { SyncSummary } from '../../protocol/methods/sync.js';
import type { Parsed, Result } from '../../protocol/methods.js';
import type { RootAddress } from '../layout.js';
import type { Catalogue } from '../stored/catalogue.js';
import { describeProblems, type Problem, type SyncReport } from '../sync/sync-report.js';
import { answer, Decline } from './answers.js';
import { justBefore, requirePast } from './past.js';
import { companionsOf, planRestore, type RestorePlan } from './restore-plan.js';
import { type Caller, openTarget, type Target, type TargetOptions, writerOf } from './target.js';

/** The Computer that mounts the root. */
export interface Mounting {
  /** Stores what the Computer has changed in the root. Undefined if the Computer is not running. */
  store(address: RootAddress): Promise<SyncReport | undefined>;
  /** Brings the Computer up to date with the store. The summary says whether that was done. */
  update(address: RootAddress): Promise<SyncSummary>;
}

/** `workspace.restore`: writes the versions of a past time again, as one journal entry. No bytes are copied. */
export function restore(
  options: TargetOptions,
  params: Parsed<'workspace.restore'>,
  caller: Caller,
  computer: Mounting,
): Promise<Result<'workspace.restore'>> {
  return answer(async () => {
    const target = await openTarget(options, params, caller);
    const { user, address, journal } = target;
    // A wrong time is declined before the sync, which may take long.
    requirePast(journal.catalogue, params.at);
    const stored = await computer.store(address);
    if (stored && !params.force) requireStored(journal.catalogue, stored.failures, params.path);

    const planFor = (catalogue: Catalogue) => planRestore(catalogue, { ...params, writer: writerOf(caller) });
    // Planned once before the write, so that a restore which is declined or has nothing to do does not claim the User.
    const plan = planFor(journal.catalogue);
    if (params.dryRun) {
      await user.refresh();
      if (plan.growthBytes > 0) user.requireRoom(plan.growthBytes, user.quotaBytes);
      return summaryOf(plan);
    }
    const done = plan.changes.length > 0 ? await commitPlan(target, planFor) : summaryOf(plan);
    return { ...done, sync: await computer.update(address) };
  });
}

function commitPlan({ user, address, signal }: Target, planFor: (catalogue: Catalogue) => RestorePlan) {
  return user.write(address, async (staged, commit) => {
    let plan: RestorePlan | undefined;
    const [version] = await commit((catalogue) => {
      signal.throwIfAborted();
      plan = planFor(catalogue);
      staged.reserve(plan.growthBytes - staged.reservedBytes);
      return plan;
    });
    if (!plan) throw new Error('The journal asked for no changes.');
    return { ...summaryOf(plan), undo: version && { at: justBefore(version), path: plan.top } };
  });
}

/**
 * Declines if the Computer may have an unstored change to a path that the restore covers. Undoing the restore could not
 * bring that change back. A path that was never stored is no obstacle, since the restore leaves it alone.
 */
function requireStored(catalogue: Catalogue, failures: Problem[], top = ''): void {
  const holds = (outer: string, inner: string) => outer === '' || `${inner}/`.startsWith(`${outer}/`);
  const isCovered = (path: string) =>
    holds(top, path) || holds(path, top) || companionsOf(catalogue, top).includes(path);
  const obstacles = failures.filter(({ path }) => (path === '' || catalogue.histories.has(path)) && isCovered(path));
  if (obstacles.length === 0) return;
  throw new Decline(
    obstacles.some(({ reason }) => reason === 'displaced' || reason === 'limit-exceeded') ? 'refused' : 'unavailable',
    `Nothing was restored, because the Computer is not in sync: ${describeProblems(obstacles)}. Use \`force\` to go on.`,
  );
}

function summaryOf({ counted, expired }: RestorePlan) {
  const pathsOf = (changes: typeof counted) => changes.slice(0, RESTORE_PATHS_LISTED_MAX).map(({ path }) => path);
  const restored = counted.filter(({ content }) => content);
  const removed = counted.filter(({ content }) => !content).reverse();
  return {
    restored: restored.length,
    removed: removed.length,
    paths: { restored: pathsOf(restored), removed: pathsOf(removed) },
    expired: expired && { ...expired, paths: expired.paths.slice(0, RESTORE_PATHS_LISTED_MAX) },
  };
}
