/** Telling a command that failed of itself from one that the Computer had no room for. */
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import type { Exit } from '../../wire/processes.js';

/** Of cgroup v2 and v1. */
const MEMORY_EVENTS = ['/sys/fs/cgroup/memory.events', '/sys/fs/cgroup/memory/memory.oom_control'].find(existsSync);

let diskKills = 0;

export function noteDiskKill(): void {
  diskKills++;
}

function memoryKills(): number {
  return Number(MEMORY_EVENTS && /^oom_kill (\d+)$/m.exec(readFileSync(MEMORY_EVENTS, 'latin1'))?.[1]) || 0;
}

/** Returns a function that adds to a failure what has been killed for since now. */
export function watchShortages(): (exit: Exit) => Exit {
  const before = { memory: memoryKills(), disk: diskKills };
  return (exit) => {
    if (exit.exitCode === 0) return exit;
    return {
      ...exit,
      killedFor: diskKills > before.disk ? 'disk' : memoryKills() > before.memory ? 'memory' : undefined,
    };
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
