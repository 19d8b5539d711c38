import { Condition } from '../base/async.js';

/**
 * Multiples of the limits. Callers who read their answers stay below: a full share may be on its way out, a third larger
 * as base64, while the next is being gathered.
 */
const EXHAUSTED_AT = { ofAccount: 2.5, ofAll: 2 };

/** Gives bytes back to their budget. Calling it again does nothing. */
export type Release = () => void;

/** The bytes that are in the daemon's memory on their way in one direction, for each account and in all. */
export class ByteBudget {
  readonly #max: { ofAccount: number; ofAll: number };
  readonly #held = new Map<string, number>();
  readonly #freed = new Condition();
  /** No account counts with more than its limit, so that one which is overdrawn holds up no other. */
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

  /** Whether the account is far past its limit, or holds anything while all together are past theirs. */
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
