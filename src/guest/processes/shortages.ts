/** Telling a command that failed of itself from one that the Computer had no room for. */

import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { SECOND_MS } from '../../protocol/limits.js';
import type { Exit } from '../../wire/processes.js';

/** Of cgroup v2 and v1. */
const MEMORY_EVENTS = ['/sys/fs/cgroup/memory.events', '/sys/fs/cgroup/memory/memory.oom_control'].find(existsSync);

const SAMPLE_MS = 3 * SECOND_MS;

let diskKills = 0;

export function noteDiskKill(): void {
  diskKills++;
}

function memoryKills(): number {
  return Number(MEMORY_EVENTS && /^oom_kill (\d+)$/m.exec(readFileSync(MEMORY_EVENTS, 'latin1'))?.[1]) || 0;
}

const counts = () => ({ memory: memoryKills(), disk: diskKills });

/** The kernel keeps no time of a kill, so the counts are kept from one and two samples ago. */
let samples = { older: counts(), newer: counts() };
setInterval(() => {
  samples = { older: samples.newer, newer: counts() };
}, SAMPLE_MS).unref();

/** Returns a function that adds to a failure what has been killed for, since now and only just before it. */
export function watchShortages(): (exit: Exit) => Exit {
  const atStart = counts();
  return (exit) => {
    if (exit.exitCode === 0 || exit.signal === 'SIGTERM') return exit;
    const now = counts();
    const killedFor = (['disk', 'memory'] as const).find(
      (kind) => now[kind] > Math.max(atStart[kind], samples.older[kind]),
    );
    return { ...exit, killedFor };
  };
}

/** Makes the kernel kill this process and its children, however small they are, before it would kill the guest. */
export function offerToOomKiller(pid: number): void {
  try {
    writeFileSync(`/proc/${pid}/oom_score_adj`, '500');
  } catch {
    // It has ended, or the runtime has no such file.
  }
}
