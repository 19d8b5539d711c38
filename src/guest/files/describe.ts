import { createHash } from 'node:crypto';
import type { BigIntStats } from 'node:fs';
import { join } from 'node:path';
import { MiB } from '../../base/units.js';
import type { CallParams, CallResult } from '../../wire/calls.js';
import type { Content, Obstacle } from '../../wire/files.js';
import { familyOf, Groups } from '../../wire/groups.js';
import {
  bytesOf,
  contentOf,
  fingerprintOf,
  modifiedAtMsOf,
  peek,
  stampOf,
  statOf,
  takeTurns,
  unreadable,
} from './inspect.js';
import type { OpenRoot } from './roots.js';
import { isFresh, Writers } from './writers.js';

/** Hashing a smaller file takes too little time to call for a rest. */
const COSTLY_BYTES = MiB;

interface Hashed {
  path: string;
  /** From before the read, so that a change during the read shows at the next scan. */
  stats: BigIntStats;
  stamp: string | null;
  content: Content;
}

export function tooLarge(path: string, stats: BigIntStats, fileBytesMax: number): Obstacle | undefined {
  if (!stats.isFile() || stats.size <= fileBytesMax) return undefined;
  return { path, reason: 'limit-exceeded', detail: `it is larger than the limit of ${fileBytesMax} bytes` };
}

/** Hashes the files that stand alone and hold still, where they are. For any other file it names a group to capture. */
export async function describe(
  root: OpenRoot,
  { paths, restless, fileBytesMax }: CallParams<'root.describe'>,
  signal: AbortSignal,
): Promise<CallResult<'root.describe'>> {
  const { directory, hints } = root;
  const { entries, obstacles, groups }: CallResult<'root.describe'> = { entries: [], obstacles: [], groups: [] };
  const writers = await Writers.below(directory);
  const groupOf = root.grouping.finder(writers, root.rules.matcher());
  const hashed: Hashed[] = [];
  for (const path of paths) {
    await takeTurns();
    const group = groupOf(path) ?? (restless.includes(path) ? familyOf(path) : undefined);
    if (group) {
      groups.push(group);
      continue;
    }
    try {
      const stats = statOf(join(directory, path));
      if (!stats) continue;
      const obstacle = tooLarge(path, stats, fileBytesMax);
      if (obstacle) {
        obstacles.push(obstacle);
        continue;
      }
      const stamp = writers.isMapped(stats) ? null : stampOf(stats);
      const read = async () => {
        const file = { path, stats, stamp, content: await contentOf(join(directory, path), stats, signal) };
        if (await wasSteady(directory, file, writers, signal)) hashed.push(file);
        else groups.push(familyOf(path));
      };
      await (hints && stats.size > COSTLY_BYTES ? hints.resting([path], read) : read());
      if (writers.isMapped(stats)) hints?.revisit(path);
    } catch (error) {
      signal.throwIfAborted();
      obstacles.push(...unreadable(path, error));
    }
  }

  const lateWriters = hashed.some(({ stats }) => isFresh(stats)) ? await Writers.below(directory) : writers;
  for (const { path, stats, stamp, content } of hashed) {
    // A writer that was midway during the read may have finished since, and then the file has changed but not grown.
    const now = isFresh(stats) ? peek(join(directory, path)) : stats;
    const isWhole = !lateWriters.isMidway(stats) && now && (isSame(stats, now) || hasGrown(stats, now));
    if (isWhole) entries.push({ path, content, stamp, modifiedAtMs: modifiedAtMsOf(stats) });
    else groups.push(familyOf(path));
  }
  return { entries, obstacles, groups: new Groups(groups).all };
}

export const isSame = (before: BigIntStats, now: BigIntStats) => fingerprintOf(before) === fingerprintOf(now);
export const hasGrown = (before: BigIntStats, now: BigIntStats) => now.ino === before.ino && now.size > before.size;

/**
 * Whether the hash is that of a state which the file really had. Where the times cannot show that, the file is read
 * again: if both reads agree, it had those bytes between them. So a log is neither copied nor its writer suspended.
 */
async function wasSteady(directory: string, file: Hashed, writers: Writers, signal: AbortSignal): Promise<boolean> {
  const { path, stats, stamp, content } = file;
  if (!stats.isFile()) return true;
  const now = peek(join(directory, path));
  if (!now) return false;
  if (isSame(stats, now) && stamp !== null) return true;
  if (!isSame(stats, now) && !(hasGrown(stats, now) && (await onlyGrows(directory, stats, writers)))) return false;
  return (await digestOf(join(directory, path), content.size, signal)) === content.hash;
}

/** A writer's position is looked up anew if it seems to be behind, since the file may have grown after `writers`. */
async function onlyGrows(directory: string, stats: BigIntStats, writers: Writers): Promise<boolean> {
  return writers.areAtEnd(stats) || (await Writers.below(directory)).areAtEnd(stats);
}

/** The SHA-256 of a file's first bytes. */
export async function digestOf(absolute: string, size: number, signal: AbortSignal): Promise<string> {
  const hash = createHash('sha256');
  for await (const chunk of bytesOf(absolute, 'file', size)) {
    signal.throwIfAborted();
    hash.update(chunk);
  }
  return hash.digest('hex');
}
