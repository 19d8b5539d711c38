/** Past this, the caller who has been away longest is forgotten. */
const CALLERS_KEPT_MAX = 32;

/**
 * The guest's count of a desktop's dialogs at each token's last look. An operator who captures a Bot's screen has not
 * shown the Bot anything.
 */
export class Looks {
  readonly #counts = new Map<string | undefined, number>();
  #latest?: number;

  /** A token that is new here, such as a Bot's next, goes by the latest look of any. */
  lastOf(callerId: string | undefined): number | undefined {
    return this.#counts.get(callerId) ?? this.#latest;
  }

  note(callerId: string | undefined, count: number): void {
    const highest = Math.max(count, this.#counts.get(callerId) ?? 0);
    this.#counts.delete(callerId);
    this.#counts.set(callerId, highest);
    this.#latest = Math.max(highest, this.#latest ?? 0);
    if (this.#counts.size > CALLERS_KEPT_MAX) this.#counts.delete(this.#counts.keys().next().value);
  }
}
