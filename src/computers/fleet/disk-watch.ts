import type { Logger } from 'pino';
import { delay, within } from '../../base/async.js';
import { MiB, SECOND_MS } from '../../base/units.js';
import type { Computer } from '../computer.js';
import type { Context } from '../context.js';
import { diskLimitsOf, measureDisk } from '../link/guests.js';
import type { Computers } from './computers.js';
import { judge, nextLookMs, roomOf } from './disk-rules.js';
import type { DiskCountdown, NextLook } from './upkeep.js';

const TICK_MS = SECOND_MS;

/** The first measurement comes early, since it also shows how much room the host's disk has. */
const FIRST_LOOK_MS_MAX = 30 * SECOND_MS;
const RETRY_MS = 30 * SECOND_MS;

/** Measurements run this many at a time, so that one Computer with very many files does not hold up the others. */
const WIDTH = 2;

/** After a measurement, a Computer is not measured for this many times as long as the measurement took. */
const MEASURING_SHARE = 4;

/** The host's disk must lose at least this much free space to bring a measurement forward, even for a full Computer. */
const GROWTH_BYTES_MIN = 64 * MiB;

type Watched = Pick<Context, 'settings' | 'providers' | 'records'> & { log: Logger };

/**
 * Enforces each Computer's disk limit from outside. The guest reacts sooner, but a program can hide files from the
 * guest.
 */
export class DiskWatch {
  readonly #context: Watched;
  readonly #underWay = new Map<Computer, Promise<unknown>>();
  /** Each provider's free space at the last tick. */
  readonly #freeBytes = new Map<string, number>();
  /** The providers whose free space cannot be read. Each outage is logged once. */
  readonly #unread = new Set<string>();

  constructor(context: Watched) {
    this.#context = context;
  }

  /** Runs until `signal` aborts, and the measurements under way have ended. */
  async run(computers: Computers, signal: AbortSignal): Promise<void> {
    for (; !signal.aborted; await delay(TICK_MS, signal).catch(() => {})) {
      const running = computers.loaded().filter(({ lifecycle }) => lifecycle.guest && lifecycle.state !== 'paused');
      const lostBytes = await this.#lostBytes(running);
      const due = running
        .map((computer) => ({ computer, ...this.#countDown(computer, lostBytes) }))
        .filter(
          ({ computer, ms, bytes, restMs }) => !this.#underWay.has(computer) && restMs <= 0 && Math.min(ms, bytes) <= 0,
        )
        .sort((a, b) => a.ms - b.ms);
      for (const { computer } of due.slice(0, WIDTH - this.#underWay.size))
        this.#underWay.set(
          computer,
          this.#look(computer).finally(() => this.#underWay.delete(computer)),
        );
    }
    await Promise.all(this.#underWay.values());
  }

  /** How much free space each provider's disk has lost since the last tick. This catches a writer of any speed. */
  async #lostBytes(running: Computer[]): Promise<Map<string, number>> {
    const lost = new Map<string, number>();
    for (const providerId of new Set(running.flatMap(({ record }) => record.assignment?.providerId ?? []))) {
      const free = await within(TICK_MS, this.#readFreeBytes(providerId), () => undefined);
      if (free === undefined) continue;
      lost.set(providerId, Math.max(0, (this.#freeBytes.get(providerId) ?? free) - free));
      this.#freeBytes.set(providerId, free);
    }
    return lost;
  }

  async #readFreeBytes(providerId: string): Promise<number | undefined> {
    const { providers, settings, log } = this.#context;
    try {
      const free = await providers.get(providerId).freeBytes?.(settings.imageOn(providerId));
      if (free !== undefined) this.#unread.delete(providerId);
      return free;
    } catch (err) {
      if (!this.#unread.has(providerId)) log.warn({ err, providerId }, 'free space not read');
      this.#unread.add(providerId);
      return undefined;
    }
  }

  #countDown(computer: Computer, lostBytes: Map<string, number>): DiskCountdown {
    const countdown = computer.upkeep.diskCountdown ?? { ...this.#firstLook(computer), restMs: 0 };
    countdown.ms -= TICK_MS;
    countdown.restMs -= TICK_MS;
    countdown.bytes -= lostBytes.get(computer.record.assignment?.providerId ?? '') ?? 0;
    computer.upkeep.diskCountdown = countdown;
    return countdown;
  }

  #firstLook({ record: { assignment } }: Computer): NextLook {
    if (!assignment) return { ms: FIRST_LOOK_MS_MAX, bytes: Infinity };
    const limits = diskLimitsOf(this.#context.settings, assignment);
    const ms = nextLookMs({ usedBytes: 0, freeBytes: Infinity }, limits);
    return { ms: Math.min(ms, FIRST_LOOK_MS_MAX), bytes: limits.bytesMax };
  }

  async #look(computer: Computer): Promise<void> {
    const startedAt = performance.now();
    const { guest } = computer.lifecycle;
    // A measurement may miss what is written while it runs, so those bytes count toward the next measurement.
    const meanwhile = { ms: 0, bytes: 0, restMs: 0 };
    computer.upkeep.diskCountdown = meanwhile;
    const next = await this.#enforce(computer).catch((err: unknown): NextLook => {
      if (computer.lifecycle.guest !== guest) return { ms: 0, bytes: 0 };
      this.#context.log.warn({ err, computerId: computer.record.id }, 'disk not measured');
      return { ms: RETRY_MS, bytes: Infinity };
    });
    const restMs = MEASURING_SHARE * (performance.now() - startedAt);
    computer.upkeep.diskCountdown = { ms: next.ms, bytes: next.bytes + meanwhile.bytes, restMs };
  }

  async #enforce({ record, lifecycle, volumeSets }: Computer): Promise<NextLook> {
    const { settings, providers, records } = this.#context;
    const [{ assignment }, { guest }] = [record, lifecycle];
    const usage = assignment && (await measureDisk(providers, settings, assignment, volumeSets.currentId));
    if (!usage) return { ms: Infinity, bytes: Infinity };
    if (lifecycle.guest !== guest) return { ms: 0, bytes: 0 };
    const limits = diskLimitsOf(settings, assignment);
    const { overrun, mustStop } = judge(record.overrun, usage, limits);
    if (JSON.stringify(overrun) !== JSON.stringify(record.overrun)) records.update(record, { overrun });
    if (mustStop) await lifecycle.stopForDisk();
    else lifecycle.backend?.link.call('disk.measured', { usedBytes: usage.usedBytes }).catch(() => {});
    return { ms: nextLookMs(usage, limits), bytes: Math.max(roomOf(usage, limits), GROWTH_BYTES_MIN) };
  }
}
