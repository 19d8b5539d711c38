import { Condition } from './async.js';

/** Lets a number of holders in at once, and keeps the others waiting in their order. */
export class Slots {
  readonly #max: number;
  readonly #freed = new Condition();
  #held = 0;
  waiting = 0;

  constructor(max: number) {
    this.#max = max;
  }

  get isIdle(): boolean {
    return this.#held === 0;
  }

  /** Returns a function that frees the slot, or undefined if none is free. */
  tryTake(): (() => void) | undefined {
    if (this.#held >= this.#max) return undefined;
    this.#held++;
    return () => {
      this.#held--;
      this.#freed.notify();
    };
  }

  /** As `tryTake`, but waits for a slot until `signal` aborts. */
  async take(signal: AbortSignal): Promise<(() => void) | undefined> {
    let free: (() => void) | undefined;
    const isTaken = () => {
      free = this.tryTake();
      return free !== undefined;
    };
    this.waiting++;
    await this.#freed.until(isTaken, signal).catch(() => {});
    this.waiting--;
    return free;
  }
}
