import { type Changes, isWithin } from '../../wire/files.js';
import { scopesAround } from '../../wire/groups.js';
import type { SyncReport } from './sync-report.js';

/** Tracks the oldest change in one root that is not stored yet. Times are by `performance.now()`; `Infinity` is none. */
export class Backlog {
  /** Changes that the guest has not reported yet. */
  #held = Infinity;
  /** Changes that wait for a sync. Before the first sync, anything may have changed. */
  #waiting = performance.now();
  #syncing = Infinity;
  /** By path, the changes that a sync has failed to store. */
  readonly #failed = new Map<string, number>();
  #scannedAt = performance.now();

  /** Without a watcher, anything may have changed since the last full scan. */
  behindMs({ isWatched }: { isWatched: boolean }): number {
    let oldest = Math.min(this.#held, this.#waiting, this.#syncing, isWatched ? Infinity : this.#scannedAt);
    for (const since of this.#failed.values()) oldest = Math.min(oldest, since);
    return Math.max(0, Math.round(performance.now() - oldest));
  }

  note({ paths, ageMs, heldMs = -Infinity }: Changes): void {
    this.#held = performance.now() - heldMs;
    if (paths.length > 0) this.#waiting = Math.min(this.#waiting, performance.now() - ageMs);
  }

  /** Runs a sync of all the changes that have been reported. Its scan may also take over those that the guest holds. */
  async during(sync: () => Promise<SyncReport>): Promise<SyncReport> {
    const startedAt = performance.now();
    this.#syncing = Math.min(this.#waiting, this.#held, startedAt);
    this.#waiting = Infinity;
    const report = await sync();

    const [scanned, failing] = [report.scanned, new Set(report.failures.map(({ path }) => path))];
    const sinceOf = (path: string) => Math.min(...scopesAround(path).map((one) => this.#failed.get(one) ?? Infinity));
    for (const path of failing) this.#failed.set(path, Math.min(this.#syncing, sinceOf(path)));
    for (const path of this.#failed.keys())
      if (isWithin(path, scanned) && !isWithin(path, failing)) this.#failed.delete(path);
    if (scanned.has('')) this.#scannedAt = startedAt;
    this.#syncing = Infinity;
    return report;
  }
}
