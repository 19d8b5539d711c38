import { SECOND_MS } from '../base/units.js';
import { ComputerError, type Progress } from '../protocol/errors.js';

/** Where a call's stream goes. */
export interface ItemSink<Item> {
  /**
   * Resolves when the receiver has room, and may be undefined if it has now. A producer that waits for this before each
   * item never builds a queue.
   */
  ready(): Promise<void> | undefined;
  send(item: Item): void;
}

export async function deliver<Item>(sink: ItemSink<Item>, item: Item): Promise<void> {
  const wait = sink.ready();
  if (wait) await wait;
  sink.send(item);
}

/**
 * Await this before an answer grows to `bytes`. For a large answer it reserves memory for `bytesMax`, waiting if it
 * must, and resolves to a truthy value. For a small answer it returns undefined.
 */
export type MakeRoom = (bytes: number, bytesMax: number) => Promise<unknown> | undefined;

/**
 * The abort reason when a call's connection breaks. Unlike a caller who cancels, this caller may reconnect and retry.
 */
export const CONNECTION_LOST = new ComputerError('aborted', 'The connection to the caller was lost.');

/** What only the work itself can find out for the timeline. */
export interface Trace {
  /** The texts that went into a field which is known to hold no secret. Any other is masked. */
  plainTexts: string[];
  points: { x: number; y: number }[];
}

/** One call in flight: its signal, its deadline, and its current step, which a timeout names. */
export class Operation {
  readonly startedAt = performance.now();
  step = 'starting';
  /** How much of a mutation has run. If the call is voided before it is answered, the error reports this. */
  progress?: Progress;
  /** Absent unless the call is recorded. */
  trace?: Trace;
  readonly #controller = new AbortController();
  #deadline?: NodeJS.Timeout;

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  /** The first reason stands. */
  abort(reason: ComputerError): void {
    this.#controller.abort(reason);
  }

  /** Replaces the deadline. `Infinity` removes it. */
  allow(milliseconds: number): void {
    clearTimeout(this.#deadline);
    if (milliseconds === Infinity) return;
    this.#deadline = setTimeout(() => {
      this.abort(new ComputerError('timeout', `Timed out after ${milliseconds / SECOND_MS} s while ${this.step}.`));
    }, milliseconds);
  }
}
