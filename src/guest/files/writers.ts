/** Finds in `/proc` the writes in progress that a file's timestamps do not show. */
import { readdirSync, statSync } from 'node:fs';
import { HOME, WORKSPACE } from '../../wire/guest.js';
import { readProc, userProcesses } from '../processes/tree.js';
import { takeTurns } from './inspect.js';

const SHARED_MAPPING = new RegExp(`^\\S+ .w.s \\S+ \\S+ (\\d+) +(?:${HOME}|${WORKSPACE})/`, 'gm');
const ACCESS_MODE = 0o3;

/** The inodes that are mapped for writing. A write through a mapping may leave every timestamp unchanged. */
export async function mappedInodes(): Promise<Set<bigint>> {
  const inodes = new Set<bigint>();
  for (const { pid } of userProcesses()) {
    const maps = readProc(pid, 'maps');
    if (maps.includes(HOME) || maps.includes(WORKSPACE))
      for (const [, inode = ''] of maps.matchAll(SHARED_MAPPING)) inodes.add(BigInt(inode));
    await takeTurns();
  }
  return inodes;
}

/** The inodes that are open for writing at a position before their end, as during a rewrite in place. */
export async function inodesBeingRewritten(candidates: ReadonlySet<bigint>): Promise<Set<bigint>> {
  const inodes = new Set<bigint>();
  for (const { pid } of userProcesses()) {
    try {
      for (const descriptor of readdirSync(`/proc/${pid}/fd`)) {
        const stats = statSync(`/proc/${pid}/fd/${descriptor}`, { bigint: true, throwIfNoEntry: false });
        if (!stats?.isFile() || !candidates.has(stats.ino)) continue;
        const [, position = '0', flags = '0'] =
          /^pos:\s*(\d+)\nflags:\s*(\d+)/.exec(readProc(pid, `fdinfo/${descriptor}`)) ?? [];
        if (Number.parseInt(flags, 8) & ACCESS_MODE && BigInt(position) < stats.size) inodes.add(stats.ino);
      }
    } catch {
      // The process has ended, or hides its files.
    }
    await takeTurns();
  }
  return inodes;
}
