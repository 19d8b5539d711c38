import { delay, onAbort } from '../../base/async.js';
import type { Suspensions } from './suspensions.js';
import { factsOf, lineageOf, type ProcessFacts, readProc, userProcesses } from './tree.js';

/** A process that takes longer to stop is in a system call, and will stop before it runs any more of its own code. */
const STOPPING_MS_MAX = 100;
const POLL_MS = 2;

/** Stops some of the User's programs for a moment, in such a way that none of them can tell. */
export class Pauser {
  readonly #suspensions: Suspensions;
  readonly #isSpared: (process: ProcessFacts) => boolean;

  constructor(suspensions: Suspensions, isSpared: (process: ProcessFacts) => boolean) {
    this.#suspensions = suspensions;
    this.#isSpared = isSpared;
  }

  /** Runs `work` while the chosen processes stand still. They go on once it ends, or as soon as `signal` aborts. */
  async during<T>(isChosen: (pid: number) => boolean, signal: AbortSignal, work: () => Promise<T>): Promise<T> {
    signal.throwIfAborted();
    const holder = {};
    const forget = onAbort(signal, () => this.#suspensions.release(holder));
    try {
      let pids: number[] = [];
      this.#suspensions.hold(holder, () => {
        pids = this.#withAncestors(isChosen);
        return pids;
      });
      const deadline = performance.now() + STOPPING_MS_MAX;
      while (pids.some((pid) => factsOf(pid)?.isStopped === false) && performance.now() < deadline)
        await delay(POLL_MS, signal);
      return await work();
    } finally {
      forget();
      this.#suspensions.release(holder);
    }
  }

  holds(pid: number): boolean {
    return this.#suspensions.has(pid);
  }

  /**
   * A parent, such as a shell or tmux, would react to its child's stop, so it is stopped as well. A process that the
   * User has stopped is left alone, so that it is not continued. So is one whose debugger would report the signal.
   */
  #withAncestors(isChosen: (pid: number) => boolean): number[] {
    const programs = userProcesses().filter((process) => !this.#isSpared(process));
    const chosen = programs.filter(({ pid }) => isChosen(pid));
    const wanted = new Set(chosen.flatMap(({ pid }) => lineageOf(pid).map((one) => one.pid)));
    return programs
      .filter(({ pid, isStopped }) => wanted.has(pid) && (!isStopped || this.#suspensions.has(pid)))
      .map(({ pid }) => pid)
      .filter((pid) => !/^TracerPid:\s+[1-9]/m.test(readProc(pid, 'status')));
  }
}
