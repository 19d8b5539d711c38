import { abortable, delay, inParallel } from '../../src/base/async.js';
import type { Checkpoints } from '../../src/checkpoints/checkpoints.js';
import type { Computer } from '../../src/computers/computer.js';
import type { Computers } from '../../src/computers/fleet/computers.js';
import type { Records } from '../../src/computers/records.js';
import type { Health } from '../../src/health/health.js';
import { ComputerError } from '../../src/protocol/errors.js';
import { type Method, wakesComputer } from '../../src/protocol/method.js';
import { type MethodName, methods, type Parsed, type Result } from '../../src/protocol/methods.js';
import type { Collector } from '../../src/workspace/stored/collector.js';

const WIDTH = 8;
const LOOK_MS = 100;

const DRAINING = {
  message: 'The daemon is being drained, and takes no new work.',
  hint: '`computerd drain --resume` ends that.',
};

interface Parts {
  computers: Computers;
  records: Records;
  checkpoints: Checkpoints;
  collector: Collector;
  health: Health;
  runningMax: number;
}

/** Hibernates every Computer and refuses new work, so that the daemon no longer writes to its store. */
export class Drain {
  readonly #parts: Parts;
  #running?: AbortController;
  #collectorStopped = Promise.resolve();
  /** How many drains are in their grace period. While any is, calls under a lease are still admitted. */
  #graces = 0;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  get isOn(): boolean {
    return this.#running !== undefined;
  }

  /**
   * During a drain, refuses calls that would wake a Computer or change the store, except those that help work to end.
   */
  admit(name: MethodName, { leaseId }: { leaseId?: string }): void {
    if (!this.#running || (this.#graces > 0 && leaseId !== undefined)) return;
    if (isRefused(methods[name]))
      throw new ComputerError('provider-unavailable', DRAINING.message, { reason: 'draining', hint: DRAINING.hint });
  }

  async begin(params: Parsed<'daemon.drain'>, cancelled: AbortSignal): Promise<Result<'daemon.drain'>> {
    const { computers, records, collector, health, runningMax } = this.#parts;
    if (!this.#running) {
      this.#running = new AbortController();
      this.#collectorStopped = collector.suspend(this.#running.signal);
    }
    const signal = AbortSignal.any([this.#running.signal, cancelled]);
    health.set(this, { name: 'draining', ...DRAINING, blocking: true });
    await this.#awaitWork(params.graceMs, signal);

    const result: Result<'daemon.drain'> = { hibernated: 0, failures: [] };
    // Running Computers go first. They count against `runningMax`, and the others need room to wake for a checkpoint.
    const awake = computers.loaded().flatMap(({ record, lifecycle }) => (lifecycle.hasContainer ? record.id : []));
    await inParallel(new Set([...awake, ...records.assignedIds()]), Math.min(WIDTH, runningMax), async (computerId) => {
      signal.throwIfAborted();
      const computer = computers.byId(computerId);
      if (!computer) return;
      const [{ userId, forkId }, wasAwake] = [computer.record, computer.lifecycle.hasContainer];
      try {
        await this.#empty(computer, params, signal);
        if (wasAwake) result.hibernated++;
      } catch (error) {
        result.failures.push({ userId, forkId, error: ComputerError.from(error).toJSON() });
      }
    });
    await abortable(this.#collectorStopped, signal);
    return result;
  }

  end(): void {
    this.#running?.abort(new ComputerError('aborted', 'The daemon was resumed.'));
    this.#running = undefined;
    this.#parts.health.set(this, undefined);
  }

  async #awaitWork(graceMs: number, signal: AbortSignal): Promise<void> {
    const isBusy = (computer: Computer) => computer.lifecycle.hasContainer && computer.isBusy();
    this.#graces++;
    try {
      for (
        const deadline = Date.now() + graceMs;
        Date.now() < deadline && this.#parts.computers.loaded().some(isBusy);
      )
        await delay(LOOK_MS, signal);
    } finally {
      this.#graces--;
    }
  }

  async #empty(computer: Computer, { force, checkpoint }: Parsed<'daemon.drain'>, signal: AbortSignal): Promise<void> {
    const { checkpoints, records } = this.#parts;
    const { lifecycle, record, volumeSets } = computer;
    const hibernate = () => lifecycle.hibernate({ force }, () => signal.throwIfAborted());
    // Hibernating first ends the Computer's processes, so the checkpoint includes what they save as they exit.
    await hibernate();
    if (!checkpoint || !volumeSets.current || record.carriedId) return;
    const { checkpointId } = await checkpoints.create(computer, { reason: 'drain', signal }).finally(hibernate);
    records.update(record, { carriedId: checkpointId });
    await checkpoints.tidy(record);
  }
}

function isRefused({ whileDraining, needs, mutates = false, scope }: Method): boolean {
  if (whileDraining) return whileDraining === 'refused';
  return wakesComputer(needs) || (needs === 'user' && mutates && scope !== 'control');
}
