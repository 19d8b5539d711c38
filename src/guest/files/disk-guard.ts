import { spawn } from 'node:child_process';
import { statfsSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { delay, Mutex, within } from '../../base/async.js';
import { KiB, MiB } from '../../base/units.js';
import { ComputerError } from '../../protocol/errors.js';
import type { DiskLimits } from '../../wire/calls.js';
import { HOME, SCRATCH_DIRECTORIES, WORKSPACE } from '../../wire/guest.js';

const WRITABLE = [HOME, WORKSPACE, ...SCRATCH_DIRECTORIES];

const LOOK_MS = 500;

/** Far from a limit, checks are rarer: just often enough to catch a writer of this speed, up to `LOOK_MS_MAX` apart. */
const WRITE_BYTES_PER_MS = 2 * MiB;
const LOOK_MS_MAX = 15_000;

/** A full Computer may grow by this much, because usage can rise briefly while files are being deleted. */
const SLACK_BYTES = 16 * MiB;

/** After a check, the guard waits this many times as long as the check took. */
const MEASURING_SHARE = 4;

/**
 * Keeps the Computer within its disk limit, since volumes have no quota. Counting files is slow, so the guard mostly
 * watches the disk's free space. It counts only once that has fallen far enough, whoever did the writing, for the
 * Computer to be near its limit.
 */
export class DiskGuard {
  readonly #stopWriters: () => Promise<void>;
  readonly #mutex = new Mutex();
  #limits?: DiskLimits;
  #firstCount?: Promise<void>;
  #freeBytes = 0;
  #usedBytes = 0;
  #writtenSince = 0;
  /** The lowest usage since the Computer was found full or its writers were stopped. Undefined while it is not full. */
  #fullAt?: number;
  /** The Computer has grown while it was full, or is more than `SLACK_BYTES` over its limit. */
  #isOverrun = false;
  /** Usage that the daemon has measured from outside, and that `du` cannot see from inside. */
  #hiddenBytes = 0;

  constructor(stopWriters: () => Promise<void>) {
    this.#stopWriters = stopWriters;
  }

  configure(limits: DiskLimits): void {
    this.#limits = limits;
    if (!this.#firstCount) this.#isOverrun = limits.isOverrun ?? false;
    this.#firstCount ??= this.#watch();
  }

  /** Takes the daemon's measurement, which also includes files that are unreadable, or deleted but still open. */
  async noteMeasured(bytes: number): Promise<void> {
    const isFull = this.#fullAt !== undefined || bytes > (this.#limits?.bytesMax ?? Infinity);
    if (!isFull && this.#hiddenBytes === 0 && bytes <= this.#usedBytes + this.#writtenSince + SLACK_BYTES) return;
    await this.#mutex.run(async () => {
      this.#hiddenBytes = Math.max(0, bytes - (await usedBytes()));
      await this.#look({ always: true });
    });
  }

  /**
   * Whether a new command may write to files. If all could write until stopped, each would overshoot the limit further.
   */
  async allowsWriting(): Promise<boolean> {
    await this.#refresh().catch(() => {});
    return !this.#isOverrun;
  }

  /** Whether the guest can write this much for its own purposes, and leave the Computer's programs some room. */
  async hasRoomFor(bytes: number): Promise<boolean> {
    if (bytes === 0) return true;
    await this.#firstCount;
    const fits = () => this.#roomBytes() - Math.max(0, this.#freeBytes - freeBytes()) >= bytes + SLACK_BYTES;
    if (!fits()) await this.#mutex.run(() => this.#look({ always: true })).catch(() => {});
    return fits();
  }

  async requireRoom(): Promise<void> {
    await this.#refresh();
    if (this.#fullAt === undefined || !this.#limits) return;
    const { bytesMax } = this.#limits;
    const why =
      this.#usedBytes > bytesMax
        ? `The Computer's files take more than its ${bytesMax / MiB} MiB.`
        : "The disk of the Computer's host is nearly full.";
    throw new ComputerError('limit-exceeded', why, {
      reason: 'disk_full',
      hint: 'Commands still run. Delete some files.',
    });
  }

  async #refresh(): Promise<void> {
    await this.#firstCount;
    // A call such as `fallocate` takes space far faster than writing does, so the last periodic check may be stale.
    if (this.#fullAt !== undefined || this.#freeBytes - freeBytes() > this.#roomBytes())
      await this.#mutex.run(() => this.#look({ always: true }));
  }

  /** Resolves after the first count, or a short wait for it. */
  #watch(): Promise<void> {
    const counted = this.#mutex.run(() => this.#look({ always: true })).catch(() => {});
    void counted.then(() => this.#keepLooking());
    return within(LOOK_MS, counted, () => {});
  }

  async #keepLooking(): Promise<never> {
    for (let tookMs = 0; ; ) {
      const safeMs = Math.min(this.#roomBytes() / WRITE_BYTES_PER_MS, LOOK_MS_MAX);
      await delay(Math.max(LOOK_MS, tookMs * MEASURING_SHARE, safeMs));
      const startedAt = performance.now();
      // `du` cannot be started while the Computer is at its limit of processes.
      await this.#mutex.run(() => this.#look({ always: false })).catch(() => {});
      tookMs = performance.now() - startedAt;
    }
  }

  /** The room left before either limit, as of the last check. */
  #roomBytes(): number {
    const { bytesMax = 0, reserveBytes = 0 } = this.#limits ?? {};
    return Math.min(bytesMax - this.#usedBytes - this.#writtenSince, this.#freeBytes - reserveBytes);
  }

  async #look({ always }: { always: boolean }): Promise<void> {
    if (!this.#limits) return;
    const { bytesMax, reserveBytes } = this.#limits;
    const [before, free] = [this.#freeBytes, freeBytes()];
    this.#freeBytes = free;
    this.#writtenSince += Math.max(0, before - free);
    const isLow = free < reserveBytes;
    const headroom = this.#fullAt === undefined ? (isLow ? -1 : bytesMax - this.#usedBytes) : MiB;
    if (!always && this.#writtenSince <= headroom) return;

    const used = this.#hiddenBytes + (await usedBytes());
    [this.#usedBytes, this.#writtenSince] = [used, 0];
    const hasGrown = used > (this.#fullAt ?? Infinity) + SLACK_BYTES;
    this.#fullAt = isLow || used > bytesMax ? Math.min(this.#fullAt ?? used, used) : undefined;
    this.#isOverrun = this.#fullAt !== undefined && (this.#isOverrun || hasGrown || used > bytesMax + SLACK_BYTES);
    if (this.#fullAt === undefined || !hasGrown) return;
    await this.#stopWriters();
    this.#fullAt = this.#hiddenBytes + (await usedBytes());
  }
}

function freeBytes(): number {
  const { bavail, bsize } = statfsSync(WORKSPACE);
  return bavail * bsize;
}

/** `du` also exits with an error when a file vanishes or is unreadable, so its exit code is ignored. */
async function usedBytes(): Promise<number> {
  const du = spawn('/usr/bin/du', ['-skxc', ...WRITABLE], { stdio: ['ignore', 'pipe', 'ignore'] }).on(
    'error',
    () => {},
  );
  const [, total] = /^(\d+)\ttotal$/m.exec(await text(du.stdout)) ?? [];
  if (total === undefined) throw new Error("The Computer's files could not be measured.");
  return Number(total) * KiB;
}
