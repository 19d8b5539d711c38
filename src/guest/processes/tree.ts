/** Finding and ending processes through `/proc`. A container without capabilities has no cgroup to do it with. */
import { readdirSync, readFileSync } from 'node:fs';
import { delay } from '../../protocol/async.js';

/**
 * Holds the Bot's key, a slash and a random id. All that a command starts inherits it, so a child is found even after it
 * has left its session and its parent.
 */
export const JOB_VARIABLE = 'COMPUTERD_JOB';

const POLL_MS = 10;

/** A process that outlasts this many rounds of SIGKILL is stuck in the kernel, and is left there. */
const KILL_ROUNDS_MAX = 200;

export interface ProcessFacts {
  pid: number;
  parent: number;
  session: number;
  isStopped: boolean;
}

export interface Job {
  id: string;
  /** The first process, which leads a session of its own. */
  pid: number;
}

export function readProc(pid: number, name: string): string {
  try {
    return readFileSync(`/proc/${pid}/${name}`, 'latin1');
  } catch {
    return '';
  }
}

/** Every live process but init, the guest, and those that the engine started, such as the relay to the host. */
export function userProcesses(): ProcessFacts[] {
  return readdirSync('/proc')
    .map(Number)
    .filter((pid) => pid > 1 && pid !== process.pid)
    .flatMap((pid) => {
      const stat = readProc(pid, 'stat');
      // The name comes before these fields, in parentheses, and may hold anything.
      const [state, parent, , session] = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
      return !parent || parent === '0' || state === 'Z'
        ? []
        : [{ pid, parent: Number(parent), session: Number(session), isStopped: state === 'T' || state === 't' }];
    });
}

export function membersOf(job: Job): () => number[] {
  return tracker(`${job.id}\0`, () => [job.pid]);
}

/** All that a Bot's commands have started, or with no key all that any Bot's have. */
export function startedBy(key: string | undefined, sessions: () => number[]): () => number[] {
  return tracker(key === undefined ? '' : `${key}/`, sessions);
}

/** Returns a function that lists the live processes. It remembers them, as killing a parent hides its children. */
function tracker(jobPrefix: string, sessions: () => number[]): () => number[] {
  const known = new Set<number>();
  return () => {
    const all = userProcesses();
    const leaders = sessions();
    for (const { pid, session } of all) {
      if (leaders.includes(session) || readProc(pid, 'environ').includes(`${JOB_VARIABLE}=${jobPrefix}`))
        known.add(pid);
    }
    for (let before = 0; before !== known.size; ) {
      before = known.size;
      for (const { pid, parent } of all) if (known.has(parent)) known.add(pid);
    }
    return all.map(({ pid }) => pid).filter((pid) => known.has(pid));
  };
}

export function signalAll(pids: number[], signal: NodeJS.Signals): void {
  for (const pid of pids) {
    try {
      process.kill(pid, signal);
    } catch {
      // It has ended since it was listed.
    }
  }
}

/** Asks the listed processes to end, and after `graceMs` kills them until none is listed. `signal` calls that off. */
export async function terminate(list: () => number[], graceMs: number, signal?: AbortSignal): Promise<void> {
  if (graceMs > 0) {
    const pids = list();
    signalAll(pids, 'SIGTERM');
    signalAll(pids, 'SIGCONT');
    for (const deadline = performance.now() + graceMs; performance.now() < deadline && list().length > 0; ) {
      await delay(POLL_MS, signal);
    }
  }
  for (let round = 0; round < KILL_ROUNDS_MAX; round++) {
    const pids = list();
    if (pids.length === 0) return;
    signalAll(pids, 'SIGKILL');
    await delay(POLL_MS, signal);
  }
}
