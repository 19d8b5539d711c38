import { Condition, onAbort } from '../base/async.js';
import { invalidated } from '../protocol/revision.js';
import { type Control, DAEMON_FENCE_TOKEN, type FenceToken } from '../wire/control.js';

/** Throws if the work must stop. Call it in the same tick as the action that it guards, so nothing can intervene. */
export type Guard = () => void;

export interface Turn {
  guard: Guard;
  /** Aborts when the guard begins to throw. */
  signal: AbortSignal;
}

type Epochs = Pick<Control, 'sharedEpoch' | 'epochs'>;

function epochIn({ sharedEpoch, epochs }: Epochs, key: string): number {
  return epochs[key] ?? sharedEpoch;
}

/**
 * The guest's side of the fence. The host's aborts arrive a round trip too late for work that is already running here.
 */
export class Gate {
  #control: Epochs = { sharedEpoch: 0, epochs: {} };
  /** The epochs whose handover is complete. */
  #opened = this.#control;
  readonly #changed = new Condition();
  #closed = false;
  readonly #passing = new Map<AbortController, FenceToken>();
  readonly #awaited = new Map<Promise<unknown>, Turn>();

  get isClosed(): boolean {
    return this.#closed;
  }

  epochOf(key: string): number {
    return epochIn(this.#control, key);
  }

  /** Waits for the token's epoch to open, then runs `work`. Aborts it when the token goes stale or the host cancels. */
  async pass<T>(fenceToken: FenceToken, cancelled: AbortSignal, work: (turn: Turn) => Promise<T>): Promise<T> {
    const controller = new AbortController();
    const stop = onAbort(cancelled, () => controller.abort(cancelled.reason));
    const { signal } = controller;
    this.#passing.set(controller, fenceToken);
    try {
      this.#abortIfStale(controller, fenceToken);
      const isOpen = () =>
        fenceToken.key === DAEMON_FENCE_TOKEN.key || fenceToken.epoch <= epochIn(this.#opened, fenceToken.key);
      if (!isOpen()) await this.#changed.until(isOpen, signal);
      signal.throwIfAborted();
      return await work({ signal, guard: () => signal.throwIfAborted() });
    } finally {
      stop();
      this.#passing.delete(controller);
    }
  }

  /** Like `pass`, for work that needs all of these fence tokens to stay valid. */
  passAll<T>(
    [fenceToken, ...others]: FenceToken[],
    cancelled: AbortSignal,
    work: (turn: Turn) => Promise<T>,
  ): Promise<T> {
    return this.pass(fenceToken ?? DAEMON_FENCE_TOKEN, cancelled, (turn) =>
      others.length > 0 ? this.passAll(others, turn.signal, work) : work(turn),
    );
  }

  /** Registers work that is slow to stop, such as a command that must be killed, so that `set` waits for it to end. */
  awaited<T>(turn: Turn, work: Promise<T>): Promise<T> {
    this.#awaited.set(work, turn);
    return work.finally(() => this.#awaited.delete(work));
  }

  /**
   * Takes new epochs, and aborts stale work at once. Resolves when the stale work registered by `awaited` has ended.
   */
  set(control: Epochs): Promise<unknown> {
    this.#control = control;
    for (const [controller, fenceToken] of this.#passing) this.#abortIfStale(controller, fenceToken);
    return Promise.allSettled([...this.#awaited].flatMap(([work, turn]) => (turn.signal.aborted ? [work] : [])));
  }

  /** The desktops are ready for work under these epochs. */
  open(control: Epochs): void {
    this.#opened = control;
    this.#changed.notify();
  }

  /** This backend is being replaced, and takes no more work. */
  close(): Promise<unknown> {
    this.#closed = true;
    return this.set(this.#control);
  }

  #abortIfStale(controller: AbortController, { key, epoch }: FenceToken): void {
    if (this.#closed) controller.abort(invalidated('backendGeneration'));
    else if (epoch < this.epochOf(key)) controller.abort(invalidated('controlEpoch'));
  }
}
