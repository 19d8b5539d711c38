import { Condition } from '../base/async.js';

/**
 * The multiples of the limits at which a budget counts as exhausted. A caller that reads its answers stays below them:
 * at worst a full budget is being sent, a third larger as base64, while another is being gathered.
 */
const EXHAUSTED_AT = { ofAccount: 2.5, ofAll: 2 };

/** Gives bytes back to their budget. Calling it again does nothing. */
export type Release = () => void;

/** Counts the bytes of requests, or of answers, that are in the daemon's memory, for each account and in total. */
export class ByteBudget {
  readonly #max: { ofAccount: number; ofAll: number };
  readonly #held = new Map<string, number>();
  readonly #freed = new Condition();
  /** Each account adds at most its own limit to the total, so an overdrawn account cannot block the others. */
  #total = 0;
  #overdraft = 0;

  constructor(max: { ofAccount: number; ofAll: number }) {
    this.#max = max;
  }

  /** Waits until there is room. Without an account, the bytes count only toward the total. */
  async reserve(account: string | undefined, bytes: number, signal: AbortSignal): Promise<Release> {
    const hasRoom = () =>
      this.heldBy(account) + bytes <= Math.max(bytes, account === undefined ? Infinity : this.#max.ofAccount) &&
      this.#total + bytes <= Math.max(bytes, this.#max.ofAll);
    // All waiters wake at once, and the first may take the room.
    while (!hasRoom()) await this.#freed.until(hasRoom, signal);
    return this.charge(account, bytes);
  }

  /** For bytes that are in memory already. It may overdraw the budget. */
  charge(account: string | undefined, bytes: number): Release {
    let held = bytes;
    this.#add(account, bytes);
    return () => {
      this.#add(account, -held);
      held = 0;
      this.#freed.notify();
    };
  }

  /**
   * True if the account is far past its own limit, or if it holds any bytes while the total is far past the overall
   * limit.
   */
  isExhausted(account: string): boolean {
    const held = this.heldBy(account);
    return (
      held > EXHAUSTED_AT.ofAccount * this.#max.ofAccount ||
      (held > 0 && this.#total + this.#overdraft > EXHAUSTED_AT.ofAll * this.#max.ofAll)
    );
  }

  heldBy(account: string | undefined): number {
    return (account === undefined ? undefined : this.#held.get(account)) ?? 0;
  }

  #add(account: string | undefined, bytes: number): void {
    const held = this.heldBy(account) + bytes;
    const excessOf = (some: number) => (account === undefined ? 0 : Math.max(0, some - this.#max.ofAccount));
    const excess = excessOf(held) - excessOf(held - bytes);
    this.#overdraft += excess;
    this.#total += bytes - excess;
    if (account === undefined) return;
    if (held > 0) this.#held.set(account, held);
    else this.#held.delete(account);
  }
}
