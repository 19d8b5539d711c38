import { within } from '../../base/async.js';
import { SECOND_MS } from '../../base/units.js';
import { ComputerError } from '../../protocol/errors.js';
import type { Computer } from '../computer.js';
import type { Places } from '../context.js';

/** If an eviction takes longer, it continues in the background while the next Computer is evicted too. */
const WAIT_MS_MAX = 8 * SECOND_MS;

/** The cap on Computers that have a container, paused ones too. */
export class Capacity implements Places {
  readonly #max: number;
  readonly #computers: () => Computer[];
  /** The ids of the Computers that are starting. An id appears once for each `withPlace` in progress. */
  readonly #starting: string[] = [];
  /** Computers that are being evicted, and whose places are already promised to others. */
  readonly #leaving = new Set<Computer>();

  constructor(max: number, computers: () => Computer[]) {
    this.#max = max;
    this.#computers = computers;
  }

  /** Runs `start` once there is room for the Computer. If the host is full, the longest idle Computer is hibernated. */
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

  get freePlaces(): number {
    return this.#max - this.#taken().size;
  }

  #taken(): Set<string> {
    const holders = this.#computers().filter(
      (computer) => computer.lifecycle.hasContainer && !this.#leaving.has(computer),
    );
    return new Set([...holders.map(({ record }) => record.id), ...this.#starting]);
  }

  async #makeRoom(): Promise<void> {
    const slow: Promise<boolean>[] = [];
    for (const tried = new Set<Computer>(); ; ) {
      const [idlest] = this.#computers()
        .filter((one) => !tried.has(one) && !this.#leaving.has(one) && canLeave(one))
        .sort(byTurnToLeave);
      if (!idlest) break;
      tried.add(idlest);
      this.#leaving.add(idlest);
      const leaving = this.#evict(idlest);
      const hasLeft = await within(WAIT_MS_MAX, leaving, () => void slow.push(leaving));
      this.#leaving.delete(idlest);
      if (hasLeft) return;
    }
    for (const leaving of slow) if (await leaving) return;
    throw this.#full();
  }

  /**
   * Resolves to whether the container is gone. A Computer whose files cannot be stored stays, and health reports it.
   */
  async #evict(computer: Computer): Promise<boolean> {
    const { lifecycle, upkeep } = computer;
    upkeep.evictionFailedAt = 0;
    await (lifecycle.isStopped ? lifecycle.tidy() : lifecycle.hibernateIf(() => !computer.isBusy())).catch(() => {
      upkeep.evictionFailedAt = Date.now();
    });
    return !lifecycle.hasContainer;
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

/** A Computer with a command under way may itself be waiting for room, so an eviction must not queue behind that. */
function canLeave({ lifecycle, isBusy }: Computer): boolean {
  return !lifecycle.isChanging && (lifecycle.isStopped ? lifecycle.hasContainer : !isBusy());
}

/**
 * The order of eviction. Computers whose last eviction failed come last. Otherwise a stopped Computer's leftover
 * container comes first, and then the longest idle Computer.
 */
function byTurnToLeave(a: Computer, b: Computer): number {
  return (
    a.upkeep.evictionFailedAt - b.upkeep.evictionFailedAt ||
    Number(b.lifecycle.isStopped) - Number(a.lifecycle.isStopped) ||
    a.activity.usedAt() - b.activity.usedAt()
  );
}
