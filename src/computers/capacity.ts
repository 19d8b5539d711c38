import { ComputerError } from '../protocol/errors.js';
import type { Computer } from './computer.js';

/** The cap on Computers that have a container, paused ones too. */
export class Capacity {
  readonly #max: number;
  readonly #computers: () => Computer[];
  /** Ids, each as often as it holds a place for a start. */
  readonly #starting: string[] = [];
  /** They are being hibernated, and their places have been promised to others. */
  readonly #leaving = new Set<Computer>();

  constructor(max: number, computers: () => Computer[]) {
    this.#max = max;
    this.#computers = computers;
  }

  /** Runs `start` once the Computer has a place. To make one, the longest idle Computer that can hibernate does. */
  async withPlace<T>(computerId: string, start: () => Promise<T>): Promise<T> {
    const taken = this.#taken();
    this.#starting.push(computerId);
    try {
      if (!taken.has(computerId) && taken.size >= this.#max) await this.#makeRoom();
      return await start();
    } finally {
      this.#starting.splice(this.#starting.indexOf(computerId), 1);
    }
  }

  #taken(): Set<string> {
    const holders = this.#computers().filter(
      (computer) => computer.lifecycle.hasContainer && !this.#leaving.has(computer),
    );
    return new Set([...holders.map(({ record }) => record.id), ...this.#starting]);
  }

  async #makeRoom(): Promise<void> {
    for (const tried = new Set<Computer>(); ; ) {
      const [idlest] = this.#computers()
        .filter((one) => one.record.backend && !tried.has(one) && !one.lifecycle.isChanging && !one.isBusy())
        .sort((a, b) => a.activity.usedAt() - b.activity.usedAt());
      if (!idlest) throw this.#full();
      tried.add(idlest);
      this.#leaving.add(idlest);
      // One whose files cannot be stored stays, and health says so.
      const hasLeft = await idlest.lifecycle.hibernateIf(() => !idlest.isBusy()).catch(() => false);
      this.#leaving.delete(idlest);
      if (hasLeft) return;
    }
  }

  #full(): ComputerError {
    return new ComputerError(
      'limit-exceeded',
      `This host runs its limit of ${this.#max} Computers, and none can hibernate now.`,
      {
        reason: 'host_full',
        retryable: true,
        hint: 'Try again later, or raise `computer.runningMax`.',
      },
    );
  }
}
