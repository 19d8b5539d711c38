import { familyOf } from '../wire/groups.js';
import type { Problem, SyncReport } from './sync/sync-report.js';

/** A busy file is stored a moment later, and no checkpoint can hold a special one. */
const LASTING: Problem['reason'][] = ['ignored', 'failed', 'limit-exceeded'];

/** What the store lacks of a Computer's roots. */
export interface Unsynced {
  /** Relative to the home directory. */
  paths: string[];
  /** The roots that the sync failed on as a whole. Their `paths` are from an earlier sync. */
  failedMounts: string[];
}

/** From the report of a sync of all roots. Undefined if that sync could not even begin. */
export function unsyncedAfter({ problems }: SyncReport, earlier: Unsynced | undefined): Unsynced | undefined {
  if (problems.some(({ mount }) => mount === undefined)) return undefined;
  const failedMounts = problems.flatMap(({ mount = '', path, reason }) =>
    path === '' && reason !== 'busy' ? mount : [],
  );
  // A database is of no use without its logs, so it is taken together with them.
  const found = problems
    .filter(({ path, reason }) => path !== '' && LASTING.includes(reason))
    .flatMap(({ mount, path, reason, withheld = [] }) =>
      (reason === 'ignored' ? [path] : [...familyOf(path), ...withheld]).map((one) => `${mount}/${one}`),
    );
  const kept = earlier?.paths.filter((path) => failedMounts.some((mount) => path.startsWith(`${mount}/`))) ?? [];
  return { paths: [...new Set([...found, ...kept])], failedMounts };
}
