import type { BigIntStats } from 'node:fs';
import { join } from 'node:path';
import { delay } from '../../base/async.js';
import type { CallParams, CallResult } from '../../wire/calls.js';
import { CHANGED_MEANWHILE, type Content } from '../../wire/files.js';
import { contentOf, fingerprintOf, peek, stampOf, statOf, takeTurns, unreadable } from './inspect.js';
import { inodesBeingRewritten, mappedInodes } from './writers.js';

/** A file that someone is rewriting in place counts as whole once it has been left alone for this long. */
const REWRITE_QUIET_MS = 300;

interface Hashed {
  path: string;
  /** From before the read, so that a change during the read shows at the next scan. */
  stats: BigIntStats;
  content: Content;
}

export async function describe(
  root: string,
  { paths, fileBytesMax }: CallParams<'root.describe'>,
  signal: AbortSignal,
): Promise<CallResult<'root.describe'>> {
  const result: CallResult<'root.describe'> = { entries: [], obstacles: [] };
  const asOf = Date.now();
  const mapped = await mappedInodes();
  const hashed: Hashed[] = [];
  for (const path of paths) {
    try {
      const stats = statOf(join(root, path));
      if (stats?.isFile() && stats.size > fileBytesMax)
        result.obstacles.push({
          path,
          reason: 'limit-exceeded',
          detail: `it is larger than the limit of ${fileBytesMax} bytes`,
        });
      else if (stats) hashed.push({ path, stats, content: await contentOf(join(root, path), stats, signal) });
    } catch (error) {
      signal.throwIfAborted();
      result.obstacles.push(...unreadable(path, error));
    }
    await takeTurns();
  }

  const torn = await halfRewritten(root, hashed, signal);
  for (const { path, stats, content } of hashed) {
    if (torn.has(path)) result.obstacles.push({ path, reason: 'busy', detail: CHANGED_MEANWHILE });
    else result.entries.push({ path, content, stamp: mapped.has(stats.ino) ? null : stampOf(stats, asOf) });
  }
  return result;
}

/**
 * Finds the files whose writer has paused halfway through rewriting them. A writer that keeps going is caught
 * elsewhere: the host hashes the bytes again, and gets another hash.
 */
async function halfRewritten(root: string, hashed: Hashed[], signal: AbortSignal): Promise<Set<string>> {
  const current = ({ path }: Hashed) => peek(join(root, path));
  const recent = hashed.filter(
    (file) => file.stats.isFile() && Date.now() - Number(current(file)?.ctimeMs) < REWRITE_QUIET_MS,
  );
  if (recent.length === 0) return new Set();
  const rewritten = await inodesBeingRewritten(new Set(recent.map(({ stats }) => stats.ino)));
  const suspects = recent.filter(({ stats }) => rewritten.has(stats.ino));
  if (suspects.length > 0) await delay(REWRITE_QUIET_MS, signal);
  const hasMoved = (file: Hashed) => {
    const now = current(file);
    return !now || fingerprintOf(now) !== fingerprintOf(file.stats);
  };
  return new Set(suspects.filter(hasMoved).map(({ path }) => path));
}
