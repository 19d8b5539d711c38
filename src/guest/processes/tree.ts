/** Finding and ending processes through `/proc`. A container without capabilities has no cgroup to do it with. */
import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { uptime } from 'node:os';
import { basename } from 'node:path';
import { delay } from '../../base/async.js';
import { SECOND_MS } from '../../base/units.js';
import type { FenceToken } from '../../wire/control.js';

/**
 * This variable holds the Bot's key, its control epoch and a random id. Every descendant of a command inherits it, so a
 * child can be found even after it has left its session and lost its parent.
 */
export const JOB_VARIABLE = 'COMPUTERD_JOB';

/** The guest and its launcher. */
export const ownPids = new Set([process.pid]);

const POLL_MS = 10;

/** The unit of the times in `/proc`, on every architecture. */
export const TICK_MS = 10;

const FORKED_NO_EXEC_FLAG = 0x40;

/** A process that outlasts this many rounds of SIGKILL is stuck in the kernel, and is left there. */
const KILL_ROUNDS_MAX = 200;

export interface ProcessFacts {
  pid: number;
  parent: number;
  group: number;
  session: number;
  /** The foreground process group of its terminal, or -1 if it has no terminal. */
  foreground: number;
  state: string;
  isStopped: boolean;
  /** False for a forked process that has not called exec yet. */
  hasExecuted: boolean;
  /** The CPU time of all its threads. */
  cpuMs: number;
  /** Since the machine's boot. */
  startedAtMs: number;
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

/** The name of the process's executable. A process can change its title, but not this name. */
export function programOf(pid: number): string {
  try {
    return basename(readlinkSync(`/proc/${pid}/exe`));
  } catch {
    return '';
  }
}

function statOf(pid: number): { state?: string; field(numberInManual: number): number } {
  const stat = readProc(pid, 'stat');
  // The process's name comes before these fields, in parentheses, and may itself contain spaces and parentheses.
  const [state, ...fields] = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  return { state, field: (number) => Number(fields[number - 4]) };
}

/** Undefined for a process that has ended. */
export function factsOf(pid: number): ProcessFacts | undefined {
  const { state, field } = statOf(pid);
  if (!state || state === 'Z') return undefined;
  return {
    pid,
    parent: field(4),
    group: field(5),
    session: field(6),
    foreground: field(8),
    state,
    isStopped: state === 'T' || state === 't',
    hasExecuted: !(field(9) & FORKED_NO_EXEC_FLAG),
    cpuMs: (field(14) + field(15)) * TICK_MS,
    startedAtMs: field(22) * TICK_MS,
  };
}

/** The time that the process's first thread has run, or has waited for a processor. */
export function mainThreadMs(pid: number): number {
  const [ranNs = 0, waitedNs = 0] = readProc(pid, 'schedstat').split(' ').map(Number);
  return (ranNs + waitedNs) / 1e6;
}

/** The clock of `startedAtMs`. */
export function uptimeMs(): number {
  return uptime() * SECOND_MS;
}

/** The process and its ancestors, nearest first. */
export function lineageOf(pid: number): ProcessFacts[] {
  const facts = factsOf(pid);
  return facts ? [facts, ...lineageOf(facts.parent)] : [];
}

/** Every live process but init, the guest, and those that the engine started, such as the relay to the host. */
export function userProcesses(): ProcessFacts[] {
  const all = readdirSync('/proc')
    .map(Number)
    .filter((pid) => pid > 1 && !ownPids.has(pid))
    .flatMap((pid) => factsOf(pid) ?? [])
    // Node lists 100 before 99. Oldest first means that a shell gets a signal before its jobs do.
    .sort((a, b) => a.startedAtMs - b.startedAtMs || a.pid - b.pid);
  const engines = all.filter(({ parent }) => parent === 0).map(({ pid }) => pid);
  // The helper that measures the disk runs as root and has children, so its whole session is left out.
  const meters = engines.filter((pid) => /^Uid:\s+0\s/m.test(readProc(pid, 'status')));
  return all.filter(({ pid, session }) => !engines.includes(pid) && !meters.includes(session));
}

/** The prefix of the ids of all jobs that were started under this fence token. */
export function jobPrefixOf({ key, epoch }: FenceToken): string {
  return `${key}/${epoch}/`;
}

export function isInJob(pid: number, jobPrefix: string): boolean {
  return readProc(pid, 'environ').includes(`${JOB_VARIABLE}=${jobPrefix}`);
}

export function membersOf(job: Job): () => number[] {
  return tracker(`${job.id}\0`, () => [job.pid]);
}

/** Lists all processes that one Bot's commands have started, or with no key those of every Bot. */
export function startedBy(key: string | undefined, sessions: () => number[]): () => number[] {
  return tracker(key === undefined ? '' : `${key}/`, sessions);
}

/** Returns a function that lists the job's live processes. It remembers them, since a killed parent leaves orphans. */
function tracker(jobPrefix: string, sessions: () => number[]): () => number[] {
  const known = new Set<number>();
  return () => {
    const all = userProcesses();
    const leaders = sessions();
    for (const { pid, session } of all) {
      if (leaders.includes(session) || isInJob(pid, jobPrefix)) known.add(pid);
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

/** Kills the listed processes until the list is empty. `signal` cancels that. */
export async function killAll(list: () => number[], signal?: AbortSignal): Promise<void> {
  for (let round = 0; round < KILL_ROUNDS_MAX; round++) {
    const pids = list();
    if (pids.length === 0) return;
    signalAll(pids, 'SIGKILL');
    await delay(POLL_MS, signal);
  }
}
