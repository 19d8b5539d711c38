import { SECOND_MS } from '../base/units.js';
import { ComputerError, type Progress } from '../protocol/errors.js';

/** Where a call's stream goes. */
export interface ItemSink<Item> {
  /** Resolves when the receiver has room. A producer that waits for this before each item never builds a queue. */
  ready(): Promise<void>;
  send(item: Item): void;
}

export async function deliver<Item>(sink: ItemSink<Item>, item: Item): Promise<void> {
  await sink.ready();
  sink.send(item);
}

/** Awaited before an answer grows to `bytes`. Once that is large, it waits for room for `bytesMax`, and is truthy. */
export type MakeRoom = (bytes: number, bytesMax: number) => Promise<unknown> | undefined;

/** Why a call is aborted when its connection breaks. Unlike after a cancellation, its caller may come back. */
export const CONNECTION_LOST = new ComputerError('aborted', 'The connection to the caller was lost.');

/** One call in flight: its signal, its deadline, and the step that it is at, so that a timeout can name it. */
export class Operation {
  readonly startedAt = performance.now();
  step = 'starting';
  /** Set by a mutation that has run, in case it turns out to be void before it is answered. */
  progress?: Progress;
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
