import { Mutex } from '../../base/async.js';
import { ComputerError } from '../../protocol/errors.js';

/**
 * Runs when a command's turn comes. Throws if the caller has cancelled the command, or is no longer allowed to run it.
 */
export type Precondition = () => void;

/** Runs one Computer's lifecycle commands one at a time. A command that has begun goes on without its caller. */
export class CommandQueue {
  readonly #mutex = new Mutex();
  readonly #afterEach: () => Promise<void>;
  /** One controller for each renewal that is queued or running. */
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

  /** Aborts the renewals and the sync that a forced stop would otherwise wait for. */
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
