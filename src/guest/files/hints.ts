import { join } from 'node:path';
import { SECOND_MS } from '../../base/units.js';
import { HINTS_MAX } from '../../wire/calls.js';
import { peek } from './inspect.js';

/** A path is reported once it has been quiet this long, so that a file is not stored at every stage of its writing. */
const QUIET_MS = 100;

/** A path that is never quiet is reported this often. */
const HOLD_MS_MAX = 10 * SECOND_MS;

/**
 * Each version is stored whole, so a file that keeps changing is rate-limited by size: 1 MB every 10 s, for example.
 */
const BYTES_PER_MS = 100;

/** Debounces the paths that may have changed in one root. */
export class Hints {
  readonly #directory: string;
  readonly #report: (paths: string[]) => void;
  readonly #held = new Map<string, { first: number; last: number }>();
  /** When each path was last reported, and when its rate limit ends, given the size that it had then. */
  readonly #reported = new Map<string, { at: number; until: number }>();
  #timer?: NodeJS.Timeout;

  constructor(directory: string, report: (paths: string[]) => void) {
    this.#directory = directory;
    this.#report = report;
  }

  /** The empty path stands for the whole root. */
  add(changed: string): void {
    const path = this.#held.has(changed) || this.#held.size < HINTS_MAX - 1 ? changed : '';
    const now = performance.now();
    this.#held.set(path, { first: this.#held.get(path)?.first ?? now, last: now });
    this.#timer ??= setTimeout(() => this.#release(), QUIET_MS);
  }

  close(): void {
    clearTimeout(this.#timer);
  }

  #release(): void {
    const now = performance.now();
    // After an overflow only the whole root is reported, once the burst of changes ends. That scan covers every path.
    const candidates = this.#held.size >= HINTS_MAX && this.#held.has('') ? [''] : [...this.#held.keys()];
    const paths: string[] = [];
    let next = now + QUIET_MS;
    for (const [path, { until }] of this.#reported) if (until <= now) this.#reported.delete(path);
    for (const path of candidates) {
      const { first = now, last = now } = this.#held.get(path) ?? {};
      const quietAt = Math.min(last + QUIET_MS, first + HOLD_MS_MAX);
      const restMs = quietAt <= now ? this.#sizeOf(path) / BYTES_PER_MS : 0;
      const earlier = this.#reported.get(path);
      const due = Math.max(quietAt, earlier ? Math.min(earlier.until, earlier.at + restMs) : 0);
      if (due > now) next = Math.min(next, due);
      else {
        paths.push(path);
        this.#held.delete(path);
        this.#reported.set(path, { at: now, until: now + restMs });
      }
    }
    if (paths.includes('')) this.#held.clear();
    if (paths.length > 0) this.#report(paths.includes('') ? [''] : paths);
    this.#timer =
      this.#held.size > 0 ? setTimeout(() => this.#release(), Math.max(next - now, QUIET_MS / 10)) : undefined;
  }

  #sizeOf(path: string): number {
    const stats = peek(join(this.#directory, path));
    return stats?.isFile() ? Number(stats.size) : 0;
  }
}
