import { delay } from '../../base/async.js';
import { killAll, signalAll, userProcesses } from './tree.js';

const POLL_MS = 10;

/** A process may fork between being listed and being stopped, so the listing is repeated, up to this often. */
const STOP_ROUNDS_MAX = 20;

/** The processes that the guest has stopped. Each goes on once nobody holds it. */
export class Suspensions {
  readonly #held = new Map<unknown, Set<number>>();
  /** By holder, the process that may not run again even to clean up. */
  readonly #barred = new Map<unknown, number>();

  has(pid: number): boolean {
    return [...this.#held.values()].some((pids) => pids.has(pid));
  }

  /** Adds to what `holder` has stopped. Older processes stop first and go on last, so a shell does not see its job stop. */
  hold(holder: unknown, list: () => number[]): void {
    const pids = this.#held.get(holder) ?? new Set();
    this.#held.set(holder, pids);
    for (let round = 0; round < STOP_ROUNDS_MAX; round++) {
      const fresh = list().filter((pid) => !pids.has(pid));
      if (fresh.length === 0) break;
      signalAll(fresh, 'SIGSTOP');
      for (const pid of fresh) pids.add(pid);
    }
  }

  /** Until `holder` releases it, this process is killed without grace. */
  bar(holder: unknown, pid: number): void {
    this.#barred.set(holder, pid);
  }

  /** Asks the listed processes to end, stopped ones too, and after `graceMs` kills them. `signal` calls that off. */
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

  /** Undoes a signal that was sent to every process: those that are held stand still, and all others run. */
  reassert(): void {
    const all = userProcesses();
    const pidsOf = (isStopped: boolean) =>
      all.filter((one) => one.isStopped === isStopped && this.has(one.pid) !== isStopped).map(({ pid }) => pid);
    signalAll(pidsOf(false), 'SIGSTOP');
    signalAll(pidsOf(true).reverse(), 'SIGCONT');
  }

  release(holder: unknown): void {
    const pids = [...(this.#held.get(holder) ?? [])];
    this.#held.delete(holder);
    this.#barred.delete(holder);
    signalAll(pids.filter((pid) => !this.has(pid)).reverse(), 'SIGCONT');
  }
}
