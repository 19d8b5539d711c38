import { delay } from '../../base/async.js';
import { factsOf, killAll, signalAll, userProcesses } from './tree.js';

const POLL_MS = 10;

/** A process may fork between being listed and being stopped, so the listing is repeated, up to this many times. */
const STOP_ROUNDS_MAX = 20;

/** The guest stands still while it waits for shells to stop, so it waits no longer than this for all of them. */
const SHELLS_MS_MAX = 1000;

/**
 * A signal takes effect only when its process next runs. A shell that has been sent SIGSTOP, but has not run yet, would
 * still see its job stop, and would take the terminal back. So a job is stopped only once its shell has stopped.
 */
function stopInOrder(pids: number[]): void {
  const deadline = performance.now() + SHELLS_MS_MAX;
  const signalled = new Set<number>();
  for (const pid of pids) {
    const job = factsOf(pid);
    const isShellRunning = () => {
      const shell = job && signalled.has(job.parent) ? factsOf(job.parent) : undefined;
      return shell && shell.session === job?.session && shell.group !== job.group && !shell.isStopped;
    };
    while (isShellRunning() && performance.now() < deadline)
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
    signalAll([pid], 'SIGSTOP');
    signalled.add(pid);
  }
}

/** The processes that the guest has stopped. A process is continued once its last holder has released it. */
export class Suspensions {
  readonly #held = new Map<unknown, Set<number>>();
  /** By holder, a process that must not run again, even to clean up after SIGTERM. */
  readonly #barred = new Map<unknown, number>();

  has(pid: number): boolean {
    return [...this.#held.values()].some((pids) => pids.has(pid));
  }

  /** Adds to what `holder` has stopped. Older processes stop first and resume last, so no shell sees its job stop. */
  hold(holder: unknown, list: () => number[]): void {
    const pids = this.#held.get(holder) ?? new Set();
    this.#held.set(holder, pids);
    for (let round = 0; round < STOP_ROUNDS_MAX; round++) {
      const fresh = list().filter((pid) => !pids.has(pid));
      if (fresh.length === 0) break;
      stopInOrder(fresh);
      for (const pid of fresh) pids.add(pid);
    }
  }

  /** Until `holder` is released, `terminate` kills this process with no grace period. */
  bar(holder: unknown, pid: number): void {
    this.#barred.set(holder, pid);
  }

  /**
   * Sends SIGTERM to the listed processes, even stopped ones, and SIGKILL after `graceMs`. `signal` cancels the wait.
   */
  async terminate(list: () => number[], graceMs: number, signal?: AbortSignal): Promise<void> {
    if (graceMs > 0) {
      const pids = list();
      const barred = [...this.#barred.values()].filter((pid) => pids.includes(pid));
      signalAll(barred, 'SIGKILL');
      signalAll(pids, 'SIGTERM');
      signalAll(pids, 'SIGCONT');
    }
    for (const deadline = performance.now() + graceMs; performance.now() < deadline && list().length > 0; )
      await delay(POLL_MS, signal);
    await killAll(list, signal);
  }

  /** Undoes a SIGSTOP or SIGCONT that was sent to every process: stops the held processes, and continues all others. */
  reassert(): void {
    const all = userProcesses();
    const pidsOf = (isStopped: boolean) =>
      all.filter((one) => one.isStopped === isStopped && this.has(one.pid) !== isStopped).map(({ pid }) => pid);
    stopInOrder(pidsOf(false));
    signalAll(pidsOf(true).reverse(), 'SIGCONT');
  }

  release(holder: unknown): void {
    const pids = [...(this.#held.get(holder) ?? [])];
    this.#held.delete(holder);
    this.#barred.delete(holder);
    signalAll(pids.filter((pid) => !this.has(pid)).reverse(), 'SIGCONT');
  }
}
