/** Reaches paths whose modes shut their owner out. The guest has no capabilities, but as the owner it may change modes. */
import {
  accessSync,
  chmodSync,
  constants,
  lstatSync,
  mkdirSync,
  readFileSync,
  rmSync,
  type Stats,
  writeFileSync,
} from 'node:fs';
import { dirname } from 'node:path';
import { LRUCache } from 'lru-cache';
import { codeOf } from '../../protocol/errors.js';
import { ancestorsOf } from '../../wire/files.js';
import { HOME, OWN_DIRECTORY } from '../../wire/guest.js';
import { onDisk } from '../../wire/names.js';

/** Lists the paths whose modes are changed at this moment, for the next guest in case this one is killed. */
const UNLOCKED = `${HOME}/${OWN_DIRECTORY}/unlocked`;

/** Past this many locked files, the oldest are hashed again at each scan. */
const RELOCKED_MAX = 100_000;

interface Unlocked {
  path: string;
  ino: number;
  mode: number;
  ctimeMs: number;
}

/** By inode: a file's ctime before it was first unlocked, and after it was last locked again. */
const relocked = new LRUCache<number, { before: number; after: number }>({
  maxSize: RELOCKED_MAX,
  sizeCalculation: () => 1,
});

/** The time of the file's last change, apart from those that `unlocked` has made. */
export function changedAtOf({ ino, ctimeMs }: Stats): number {
  const times = relocked.peek(ino);
  return times?.after === ctimeMs ? times.before : ctimeMs;
}

/**
 * Runs `work` while `path` and its ancestors are readable. The modes are back before anything else runs in the guest,
 * so the sync never sees them changed. Asynchronous work must therefore open its file before it first yields.
 */
function unlocked<T>(path: string, work: () => T): T {
  const changed: Unlocked[] = [];
  try {
    for (const step of [...ancestorsOf(path).slice(1), path]) {
      const stats = lstatSync(onDisk(step));
      const needed = stats.isDirectory() ? 0o500 : 0o400;
      if ((stats.mode & needed) === needed) continue;
      changed.unshift({ path: step, ino: stats.ino, mode: stats.mode & 0o7777, ctimeMs: changedAtOf(stats) });
      mkdirSync(dirname(UNLOCKED), { recursive: true });
      writeFileSync(UNLOCKED, `${JSON.stringify(changed[0])}\n`, { flag: 'a' });
      chmodSync(onDisk(step), stats.mode | needed);
    }
    return work();
  } finally {
    relock(changed);
  }
}

/** Runs synchronous `work`, and if it is denied, again with `path` unlocked. */
export function reaching<T>(path: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    if (codeOf(error) !== 'EACCES') throw error;
    return unlocked(path, work);
  }
}

/** Runs `read`, with `path` unlocked if it has to be. */
export function opening<T>(path: string, read: () => T): T {
  return isLocked(path) ? unlocked(path, read) : read();
}

export function isLocked(path: string): boolean {
  try {
    accessSync(onDisk(path), constants.R_OK);
    return false;
  } catch (error) {
    return codeOf(error) === 'EACCES';
  }
}

/** Puts back the modes that an earlier guest was killed in the middle of changing. */
export function relockLeftovers(): void {
  try {
    const lines = readFileSync(UNLOCKED, 'utf8').split('\n').slice(0, -1);
    relock(lines.map((line) => JSON.parse(line)).reverse());
  } catch {
    // There is no list, as is usual.
  }
}

/** Children come before their parents. */
function relock(changed: Unlocked[]): void {
  for (const { path, ino, mode, ctimeMs } of changed) {
    try {
      if (lstatSync(onDisk(path)).ino !== ino) continue;
      chmodSync(onDisk(path), mode);
      relocked.set(ino, { before: ctimeMs, after: lstatSync(onDisk(path)).ctimeMs });
    } catch {
      // The path is gone, or belongs to another user and was never unlocked.
    }
  }
  if (changed.length > 0) rmSync(UNLOCKED, { force: true });
}
