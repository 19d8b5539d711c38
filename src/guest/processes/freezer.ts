import { Condition, delay, untilAborted } from '../../base/async.js';
import { SECOND_MS } from '../../base/units.js';
import type { Suspensions } from './suspensions.js';
import { type ProcessFacts, userProcesses } from './tree.js';

/** SIGSTOP takes effect only when a process leaves the kernel. A process that takes longer is not waited for. */
const STOPPING_MS_MAX = 2 * SECOND_MS;
const POLL_MS = 2;

/** Keeps the User's programs from changing files. */
export class Freezer {
  readonly #suspensions: Suspensions;
  readonly #isSpared: (process: ProcessFacts) => boolean;
  readonly #changed = new Condition();
  #freezes = 0;

  constructor(suspensions: Suspensions, isSpared: (process: ProcessFacts) => boolean) {
    this.#suspensions = suspensions;
    this.#isSpared = isSpared;
  }

  /** Lasts until `signal` aborts. */
  freeze(signal: AbortSignal, onStill: () => Promise<void>): Promise<never> {
    return this.during(() => onStill().then(() => untilAborted(signal)), signal);
  }

  async during<T>(work: () => Promise<T>, signal: AbortSignal): Promise<T> {
    const programs = () => userProcesses().filter((process) => !this.#isSpared(process));
    // A process that the User has stopped is left alone, so that the thaw does not continue it.
    const wanted = ({ pid, isStopped }: ProcessFacts) => !isStopped || this.#suspensions.has(pid);
    this.#freezes++;
    try {
      for (
        const deadline = performance.now() + STOPPING_MS_MAX;
        performance.now() < deadline;
        await delay(POLL_MS, signal)
      ) {
        this.#suspensions.hold(signal, () =>
          programs()
            .filter(wanted)
            .map(({ pid }) => pid),
        );
        if (programs().every(({ isStopped }) => isStopped)) break;
      }
      return await work();
    } finally {
      this.#suspensions.release(signal);
      this.#freezes--;
      this.#changed.notify();
    }
  }

  thawed(signal: AbortSignal): Promise<void> {
    return this.#changed.until(() => this.#freezes === 0, signal);
  }
}
