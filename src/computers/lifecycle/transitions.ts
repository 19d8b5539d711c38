import { Mutex } from '../../base/async.js';
import { ComputerError } from '../../protocol/errors.js';
import type { ComputerState } from '../../protocol/methods/computer.js';
import type { Parts } from './binding.js';

/** Throws if the caller no longer wants the transition, or no longer may have it, by the time that its turn comes. */
export type Precondition = () => void;

export type Phase = 'starting' | 'updating' | 'stopping';

/** Runs one Computer's transitions one at a time, and announces its states. One that has begun goes on without its caller. */
export class Transitions {
  phase?: Phase;
  /** Why no transition may run any more. */
  refusal?: ComputerError;
  readonly #parts: Parts;
  readonly #stateAtRest: () => ComputerState;
  readonly #queue = new Mutex();
  /** Of the renewals that have been asked for and have not ended. */
  readonly #renewals = new Set<AbortController>();
  #patience = new AbortController();
  #announced: ComputerState;

  constructor(parts: Parts, stateAtRest: () => ComputerState) {
    this.#parts = parts;
    this.#stateAtRest = stateAtRest;
    this.#announced = parts.record.state;
  }

  get state(): ComputerState {
    return this.phase ?? this.#stateAtRest();
  }

  get isBusy(): boolean {
    return this.#queue.isBusy;
  }

  /** Aborted by a forced transition, which would otherwise queue behind a sync that may take hours. */
  get patience(): AbortSignal {
    return this.#patience.signal;
  }

  run<T>(work: () => Promise<T>, precondition?: Precondition): Promise<T> {
    return this.#queue.run(async () => {
      if (this.refusal) throw this.refusal;
      precondition?.();
      return work().finally(() => this.#announce());
    });
  }

  /** A transition that can be abandoned, also while it waits for its turn. */
  runRenewal<T>(work: (abandoned: AbortSignal) => Promise<T>, precondition?: Precondition): Promise<T> {
    const wanted = new AbortController();
    this.#renewals.add(wanted);
    return this.run(async () => {
      wanted.signal.throwIfAborted();
      return work(wanted.signal);
    }, precondition).finally(() => this.#renewals.delete(wanted));
  }

  async during<T>(phase: Phase, work: () => Promise<T>): Promise<T> {
    this.phase = phase;
    this.#announce();
    return work().finally(() => {
      this.phase = undefined;
    });
  }

  abandonRenewals(why: string): void {
    for (const renewal of this.#renewals)
      renewal.abort(new ComputerError('aborted', `${why} before the switch to the new backend.`));
  }

  losePatience(): void {
    this.abandonRenewals('The Computer was stopped by force');
    this.#patience.abort(new ComputerError('aborted', 'A forced stop cut the sync short.'));
    this.#patience = new AbortController();
  }

  #announce(): void {
    const { state } = this;
    const { announce, record } = this.#parts;
    if (state !== this.#announced)
      announce({ type: 'computer.state', state, loss: state === 'lost' ? record.lastLoss : undefined });
    this.#announced = state;
  }
}
