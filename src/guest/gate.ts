import { onAbort } from '../protocol/async.js';
import { invalidated } from '../protocol/revision.js';
import type { Claim, Control } from '../wire/control.js';

/** Throws if the work may not go on. Called in the same turn as the act that it guards, so nothing comes in between. */
export type Guard = () => void;

export interface Turn {
  guard: Guard;
  /** Aborts when the guard begins to throw. */
  signal: AbortSignal;
}

/** The guest's side of the fence. The host's own checks come a round trip too late for work that is already here. */
export class Gate {
  #control: Control = { sharedEpoch: 0, epochs: {}, suspended: [] };
  #closed = false;
  readonly #passing = new Map<AbortController, Claim>();
  readonly #awaited = new Map<Promise<unknown>, Turn>();

  get isClosed(): boolean {
    return this.#closed;
  }

  epochOf(key: string): number {
    return Math.max(this.#control.sharedEpoch, this.#control.epochs[key] ?? 0);
  }

  /** Runs work for as long as its claim holds and the host has not cancelled it. */
  async pass<T>(claim: Claim, cancelled: AbortSignal, work: (turn: Turn) => Promise<T>): Promise<T> {
    const controller = new AbortController();
    const stop = onAbort(cancelled, () => controller.abort(cancelled.reason));
    const { signal } = controller;
    this.#passing.set(controller, claim);
    try {
      this.#judge(controller, claim);
      signal.throwIfAborted();
      return await work({ signal, guard: () => signal.throwIfAborted() });
    } finally {
      stop();
      this.#passing.delete(controller);
    }
  }

  /** Marks work that takes time to stop, such as a command that must be killed, so that a change waits for its end. */
  awaited<T>(turn: Turn, work: Promise<T>): Promise<T> {
    this.#awaited.set(work, turn);
    return work.finally(() => this.#awaited.delete(work));
  }

  /** Stale work is void at once. Resolves when it has ended. */
  set(control: Control): Promise<unknown> {
    this.#control = control;
    for (const [controller, claim] of this.#passing) this.#judge(controller, claim);
    return Promise.allSettled([...this.#awaited].flatMap(([work, turn]) => (turn.signal.aborted ? [work] : [])));
  }

  /** This backend is being replaced, and takes no more work. */
  close(): Promise<unknown> {
    this.#closed = true;
    return this.set(this.#control);
  }

  #judge(controller: AbortController, { key, epoch }: Claim): void {
    if (this.#closed) controller.abort(invalidated('backendGeneration'));
    else if (epoch < this.epochOf(key)) controller.abort(invalidated('controlEpoch'));
  }
}
