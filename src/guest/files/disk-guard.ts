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

/** Far from a limit it looks more seldom: before a writer of this speed could get there, and at least this often. */
const WRITE_BYTES_PER_MS = 2 * MiB;
const LOOK_MS_MAX = 15_000;

/** A full Computer may grow by this much, as it does in passing while files are being deleted. */
const SLACK_BYTES = 16 * MiB;

/** Measuring takes at most one part in this many of the time. */
const MEASURING_SHARE = 4;

/**
 * Keeps the Computer within its disk, since volumes have no quota. Counting files is slow, so it mostly watches the free
 * space, and counts only once enough has been written, by anyone, for the limit to be in reach.
 */
export class DiskGuard {
  readonly #stopWriters: () => Promise<void>;
  readonly #turns = new Mutex();
  #limits?: DiskLimits;
  #firstCount?: Promise<void>;
  #freeBytes = 0;
  #usedBytes = 0;
  #writtenSince = 0;
  /** What it used when it was found full, or has used at least since. */
  #fullAt?: number;
  /** It has grown while it was full, or is further past its limit than it may grow. */
  #isOverrun = false;
  /** What the daemon has found beyond what can be counted from inside. */
  #hiddenBytes = 0;

  constructor(stopWriters: () => Promise<void>) {
    this.#stopWriters = stopWriters;
  }

  configure(limits: DiskLimits): void {
    this.#limits = limits;
    if (!this.#firstCount) this.#isOverrun = limits.isOverrun ?? false;
    this.#firstCount ??= this.#watch();
  }

  /** The daemon also finds files that are unreadable, or deleted but still open. */
  async noteMeasured(bytes: number): Promise<void> {
    const isFull = this.#fullAt !== undefined || bytes > (this.#limits?.bytesMax ?? Infinity);
    if (!isFull && this.#hiddenBytes === 0 && bytes <= this.#usedBytes + this.#writtenSince + SLACK_BYTES) return;
    await this.#turns.run(async () => {
      this.#hiddenBytes = Math.max(0, bytes - (await usedBytes()));
      await this.#look({ always: true });
    });
  }

  /** Whether a command may add to files. If each could until it was stopped, each would overshoot anew. */
  async allowsWriting(): Promise<boolean> {
    await this.#refresh().catch(() => {});
    return !this.#isOverrun;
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
    // Space can be allocated much faster than it can be written.
    if (this.#fullAt !== undefined || this.#freeBytes - freeBytes() > this.#roomBytes())
      await this.#turns.run(() => this.#look({ always: true }));
  }

  /** Resolves after the first count, or a short wait for it. */
  #watch(): Promise<void> {
    const counted = this.#turns.run(() => this.#look({ always: true })).catch(() => {});
    void counted.then(() => this.#keepLooking());
    return within(LOOK_MS, counted, () => {});
  }

  async #keepLooking(): Promise<never> {
    for (let tookMs = 0; ; ) {
      const safeMs = Math.min(this.#roomBytes() / WRITE_BYTES_PER_MS, LOOK_MS_MAX);
      await delay(Math.max(LOOK_MS, tookMs * MEASURING_SHARE, safeMs));
      const startedAt = performance.now();
      // `du` cannot be started while the Computer is at its limit of processes.
      await this.#turns.run(() => this.#look({ always: false })).catch(() => {});
      tookMs = performance.now() - startedAt;
    }
  }

  /** As of the last look. */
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

/** `du` also fails for a file that vanishes or cannot be read, so only its total is asked for. */
async function usedBytes(): Promise<number> {
  const du = spawn('du', ['-skxc', ...WRITABLE], { stdio: ['ignore', 'pipe', 'ignore'] }).on('error', () => {});
  const [, total] = /^(\d+)\ttotal$/m.exec(await text(du.stdout)) ?? [];
  if (total === undefined) throw new Error("The Computer's files could not be measured.");
  return Number(total) * KiB;
}
