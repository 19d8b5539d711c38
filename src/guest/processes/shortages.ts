/** Distinguishes a command that failed by itself from one that was killed because memory or disk ran out. */

import { existsSync, readFileSync } from 'node:fs';
import { constants } from 'node:os';
import { SECOND_MS } from '../../base/units.js';
import type { Command, Exit } from '../../wire/processes.js';

/** The file with the count of OOM kills, under cgroup v2 or v1. */
const MEMORY_EVENTS = ['/sys/fs/cgroup/memory.events', '/sys/fs/cgroup/memory/memory.oom_control'].find(existsSync);

const SAMPLE_MS = 3 * SECOND_MS;

let diskKills = 0;

export function noteDiskKill(): void {
  diskKills++;
}

/** The command and its children can delete and rename files, but die at the first byte that they would write to one. */
export function withoutWriting<Params extends Command>(command: Params): Params {
  return { ...command, argv: ['/usr/bin/prlimit', '--fsize=0', '--', ...command.argv] };
}

/** For a command that ran under `withoutWriting`: reports a death by SIGXFSZ as a kill for lack of disk. */
export function blamingDisk<Ended extends Exit>(ended: Ended): Ended {
  return ended.exitCode === 128 + constants.signals.SIGXFSZ ? { ...ended, killedFor: 'disk' } : ended;
}

function memoryKills(): number {
  return Number(MEMORY_EVENTS && /^oom_kill (\d+)$/m.exec(readFileSync(MEMORY_EVENTS, 'latin1'))?.[1]) || 0;
}

const counts = () => ({ memory: memoryKills(), disk: diskKills });

/** The kernel counts OOM kills but does not record their times. So while a job runs, the last two samples are kept. */
let samples = { older: counts(), newer: counts() };
let isSampling = false;
let watched = 0;

function sample(): void {
  samples = { older: samples.newer, newer: counts() };
  isSampling = watched > 0;
  if (isSampling) setTimeout(sample, SAMPLE_MS);
}

/** Sets `killedFor` on a job's failure if a kill for disk or memory came during the job and shortly before it ended. */
export async function withShortages(exited: Promise<Exit>): Promise<Exit> {
  const atStart = counts();
  if (!isSampling) setTimeout(sample, SAMPLE_MS);
  isSampling = true;
  watched++;
  const exit = await exited;
  watched--;
  if (exit.exitCode === 0 || exit.signal === 'SIGTERM') return exit;
  const now = counts();
  const killedFor = (['disk', 'memory'] as const).find(
    (kind) => now[kind] > Math.max(atStart[kind], samples.older[kind]),
  );
  return { ...exit, killedFor };
}
