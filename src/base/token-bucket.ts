import { SECOND_MS } from './units.js';

/** A token bucket: it fills at a steady rate, up to a burst. */
export class TokenBucket {
  readonly #perMs: number;
  readonly #burst: number;
  #left: number;
  #at = performance.now();

  constructor(perSecond: number, burst: number) {
    this.#perMs = perSecond / SECOND_MS;
    this.#burst = burst;
    this.#left = burst;
  }

  get isFull(): boolean {
    return this.#refill() === this.#burst;
  }

  /** Takes one token, if the bucket has one. */
  take(): boolean {
    return this.#refill() >= 1 && this.charge(1) === 0;
  }

  /** Takes `cost` tokens, even if that overdraws the bucket. Returns the milliseconds until the debt is repaid. */
  charge(cost: number): number {
    this.#left = this.#refill() - cost;
    return Math.max(0, -this.#left / this.#perMs);
  }

  #refill(): number {
    const now = performance.now();
    this.#left = Math.min(this.#burst, this.#left + (now - this.#at) * this.#perMs);
    this.#at = now;
    return this.#left;
  }
}
