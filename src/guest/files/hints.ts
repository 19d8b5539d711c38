import { join } from 'node:path';
import { SECOND_MS } from '../../base/units.js';
import { HINTS_MAX } from '../../wire/calls.js';
import { type Changes, isWithin } from '../../wire/files.js';
import { scopesAround } from '../../wire/groups.js';
import { peek } from './inspect.js';

/** A path is reported once it has been quiet this long, so that a file is not stored at every stage of its writing. */
const QUIET_MS = 100;

/** A path that is never quiet is reported this often. */
const HOLD_MS_MAX = 10 * SECOND_MS;

/** After a file was read, it is not reported for this many times as long as the reading took. */
const REST_FACTOR = 10;

/** Debounces the paths that may have changed in one root. */
export class Hints {
  readonly #directory: string;
  readonly #report: (changes: Changes) => void;
  /** When each path first changed, and when it counts as quiet. The oldest change comes first. */
  readonly #held = new Map<string, { since: number; quietAt: number }>();
  /** By scope, when its rest ends. */
  readonly #rests = new Map<string, number>();
  #timer?: NodeJS.Timeout;

  constructor(directory: string, report: (changes: Changes) => void) {
    this.#directory = directory;
    this.#report = report;
  }

  /** The empty path stands for the whole root. */
  add(changed: string, quietMs = QUIET_MS): void {
    const path = this.#held.has(changed) || this.#held.size < HINTS_MAX - 1 ? changed : '';
    const [now, isFirst] = [performance.now(), this.#held.size === 0];
    const since = this.#held.get(path)?.since ?? (path === changed ? undefined : this.#oldest()) ?? now;
    this.#held.set(path, { since, quietAt: Math.min(now + quietMs, since + HOLD_MS_MAX) });
    if (isFirst) this.#tell([]);
    this.#timer ??= setTimeout(() => this.#release(), QUIET_MS);
  }

  /** For a file that may change without any event. */
  revisit(path: string): void {
    if (!this.#held.has(path)) this.add(path, HOLD_MS_MAX);
  }

  /** To be called before these scopes are listed, since that listing covers every change so far. */
  forget(scopes: string[]): void {
    const [covered, count] = [new Set(scopes), this.#held.size];
    for (const path of this.#held.keys()) if (isWithin(path, covered)) this.#held.delete(path);
    if (this.#held.size < count) this.#tell([]);
  }

  /** Holds back the changes in these scopes while `read` runs, and for a rest afterwards. */
  async resting<T>(scopes: string[], read: () => Promise<T>, restMsMin = () => 0): Promise<T> {
    const startedAt = performance.now();
    for (const scope of scopes) this.#rests.set(scope, Infinity);
    try {
      return await read();
    } finally {
      const now = performance.now();
      for (const scope of scopes) this.#rests.set(scope, now + Math.max(restMsMin(), (now - startedAt) * REST_FACTOR));
    }
  }

  close(): void {
    clearTimeout(this.#timer);
  }

  #release(): void {
    const now = performance.now();
    for (const [scope, until] of this.#rests) if (until <= now) this.#rests.delete(scope);
    // After an overflow only the whole root is reported, once the burst of changes ends. That scan covers every path.
    const candidates = [...this.#held].filter(([path]) => this.#held.size < HINTS_MAX || path === '');
    const paths: string[] = [];
    let next = now + QUIET_MS;
    for (const [path, { quietAt }] of candidates) {
      if (quietAt > now) next = Math.min(next, quietAt);
      else if (!this.#isResting(path)) paths.push(path);
    }
    const since = this.#oldest();
    for (const path of paths.includes('') ? this.#held.keys() : paths) this.#held.delete(path);
    if (paths.length > 0) this.#tell(paths.includes('') ? [''] : paths, since);
    this.#timer =
      this.#held.size > 0 ? setTimeout(() => this.#release(), Math.max(next - now, QUIET_MS / 10)) : undefined;
  }

  /** A file that has been deleted costs nothing to read, so it needs no rest. */
  #isResting(path: string): boolean {
    if (this.#rests.size === 0) return false;
    const isGone = () => !peek(join(this.#directory, path));
    return scopesAround(path).some((scope) => this.#rests.has(scope) && (scope !== path || !isGone()));
  }

  #oldest(): number | undefined {
    return this.#held.values().next().value?.since;
  }

  #tell(paths: string[], since?: number): void {
    const ageOf = (time?: number) => (time === undefined ? undefined : Math.round(performance.now() - time));
    this.#report({ paths, ageMs: ageOf(since) ?? 0, heldMs: ageOf(this.#oldest()) });
  }
}
