import { LRUCache } from 'lru-cache';

/** Past this many tokens, the token that captured least recently is forgotten. */
const CALLERS_KEPT_MAX = 32;

/**
 * A desktop's dialog count when each token last saw the screen. It is kept for each token, because an operator's
 * capture of a Bot's screen does not show a dialog to the Bot.
 */
export class DialogCounts {
  readonly #counts = new LRUCache<string, number>({ max: CALLERS_KEPT_MAX });
  #latest?: number;

  /** An unknown token, such as a Bot's replacement token, gets the latest count that any token has seen. */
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
