import { Mutex } from '../../base/async.js';
import { ComputerError } from '../../protocol/errors.js';

/** Throws if the caller no longer wants the command, or no longer may have it, by the time that its turn comes. */
export type Precondition = () => void;

/** Runs one Computer's lifecycle commands one at a time. A command that has begun goes on without its caller. */
export class CommandQueue {
  readonly #mutex = new Mutex();
  readonly #afterEach: () => Promise<void>;
  /** Of the renewals that have been asked for and have not ended. */
  readonly #renewals = new Set<AbortController>();
  #forced = new AbortController();
  #refusal?: ComputerError;

  constructor(afterEach: () => Promise<void>) {
    this.#afterEach = afterEach;
  }

  get isBusy(): boolean {
    return this.#mutex.isBusy;
  }

  /** Aborts at the next forced stop, which would otherwise queue behind a sync that may take hours. */
  get forced(): AbortSignal {
    return this.#forced.signal;
  }

  run<T>(command: () => Promise<T>, precondition?: Precondition): Promise<T> {
    return this.#mutex.run(async () => {
      if (this.#refusal) throw this.#refusal;
      precondition?.();
      return command().finally(this.#afterEach);
    });
  }

  /** A renewal can be abandoned, also while it waits for its turn. */
  runRenewal<T>(command: (abandoned: AbortSignal) => Promise<T>, precondition?: Precondition): Promise<T> {
    const wanted = new AbortController();
    this.#renewals.add(wanted);
    return this.run(async () => {
      wanted.signal.throwIfAborted();
      return command(wanted.signal);
    }, precondition).finally(() => this.#renewals.delete(wanted));
  }

  abandonRenewals(why: string): void {
    for (const renewal of this.#renewals)
      renewal.abort(new ComputerError('aborted', `${why} before the switch to the new backend.`));
  }

  /** Clears the way for a forced stop. */
  force(): void {
    this.abandonRenewals('The Computer was stopped by force');
    this.#forced.abort(new ComputerError('aborted', 'A forced stop cut the sync short.'));
    this.#forced = new AbortController();
  }

  /** Every later command fails with `error`. */
  close(error: ComputerError): void {
    this.#refusal = error;
  }
}
