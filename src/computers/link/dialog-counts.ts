import { LRUCache } from 'lru-cache';

/** Past this, the caller who has been away longest is forgotten. */
const CALLERS_KEPT_MAX = 32;

/**
 * The guest's count of a desktop's dialogs at each token's last look. An operator who captures a Bot's screen has not
 * shown the Bot anything.
 */
export class DialogCounts {
  readonly #counts = new LRUCache<string, number>({ max: CALLERS_KEPT_MAX });
  #latest?: number;

  /** A token that is new here, such as a Bot's next, goes by the latest look of any. */
  lastOf(callerId = ''): number | undefined {
    return this.#counts.peek(callerId) ?? this.#latest;
  }

  note(callerId: string | undefined, count: number): void {
    const key = callerId ?? '';
    const highest = Math.max(count, this.#counts.peek(key) ?? 0);
    this.#counts.set(key, highest);
    this.#latest = Math.max(highest, this.#latest ?? 0);
  }
}
