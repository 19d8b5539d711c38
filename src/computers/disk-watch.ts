import type { Logger } from 'pino';
import { delay } from '../protocol/async.js';
import { SECOND_MS } from '../protocol/limits.js';
import type { Computer } from './computer.js';
import type { Computers } from './computers.js';
import type { Context } from './context.js';
import { judge, nextLookMs } from './disk-rules.js';
import { diskLimitsOf, measureDisk } from './guests.js';

const TICK_MS = SECOND_MS;

/** Until a Computer has been measured, nothing is known of the host's disk either. */
const FIRST_LOOK_MS_MAX = 30 * SECOND_MS;
const RETRY_MS = 30 * SECOND_MS;

/** So that one Computer with very many files does not keep the others from being measured. */
const WIDTH = 2;

/** A Computer is measured for at most one part in this many of the time. */
const MEASURING_SHARE = 4;

type Watched = Pick<Context, 'settings' | 'providers' | 'records'> & { log: Logger };

/** Holds each Computer to its disk from outside. Its guest is quicker, but a program in it can hide files from that. */
export class DiskWatch {
  readonly #context: Watched;
  /** The running time that is left until each is measured. A rebind or a sleep does not put that off. */
  readonly #leftMs = new WeakMap<Computer, number>();
  readonly #working = new Set<Computer>();

  constructor(context: Watched) {
    this.#context = context;
  }

  /** Runs until `signal` aborts, and the measurements under way have ended. */
  async run(computers: Computers, signal: AbortSignal): Promise<void> {
    const underWay = new Set<Promise<unknown>>();
    for (; !signal.aborted; await delay(TICK_MS, signal).catch(() => {})) {
      const running = computers.loaded().filter(({ record }) => record.backend && record.state === 'running');
      const due = running.filter((computer) => this.#countDown(computer) <= 0 && !this.#working.has(computer));
      due.sort((a, b) => (this.#leftMs.get(a) ?? 0) - (this.#leftMs.get(b) ?? 0));
      for (const computer of due.slice(0, WIDTH - this.#working.size)) {
        const looking: Promise<unknown> = this.#look(computer).finally(() => underWay.delete(looking));
        underWay.add(looking);
      }
    }
    await Promise.all(underWay);
  }

  #countDown(computer: Computer): number {
    const { assignment } = computer.record;
    const limits = assignment && diskLimitsOf(this.#context.settings, assignment);
    const firstMs = limits ? nextLookMs({ usedBytes: 0, freeBytes: Infinity }, limits) : Infinity;
    const leftMs = (this.#leftMs.get(computer) ?? Math.min(firstMs, FIRST_LOOK_MS_MAX)) - TICK_MS;
    this.#leftMs.set(computer, leftMs);
    return leftMs;
  }

  async #look(computer: Computer): Promise<void> {
    const startedAt = performance.now();
    const { backend } = computer.record;
    this.#working.add(computer);
    const waitMs = await this.#enforce(computer).catch((err: unknown) => {
      if (computer.record.backend !== backend) return 0;
      this.#context.log.warn({ err, computerId: computer.record.id }, 'disk not measured');
      return RETRY_MS;
    });
    this.#working.delete(computer);
    this.#leftMs.set(computer, Math.max(waitMs, MEASURING_SHARE * (performance.now() - startedAt)));
  }

  /** Resolves to the time until the next look. */
  async #enforce({ record, lifecycle, slots }: Computer): Promise<number> {
    const { settings, providers, records } = this.#context;
    const { assignment, backend } = record;
    const usage = assignment && (await measureDisk(providers, settings, assignment, slots.currentId));
    if (!usage) return Infinity;
    if (record.backend !== backend) return 0;
    const limits = diskLimitsOf(settings, assignment);
    const { overrun, mustStop } = judge(record.overrun, usage, limits);
    if (JSON.stringify(overrun) !== JSON.stringify(record.overrun)) records.update(record, { overrun });
    if (mustStop) await lifecycle.stopForDisk();
    else lifecycle.backend?.link.call('disk.measured', { usedBytes: usage.usedBytes }).catch(() => {});
    return nextLookMs(usage, limits);
  }
}
