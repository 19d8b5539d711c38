import { useEffect, useState } from 'preact/hooks';
import { Condition, delay } from '../../base/async.js';
import { SECOND_MS } from '../../base/units.js';
import { ComputerError } from '../../protocol/errors.js';

const POLL_MS = 2 * SECOND_MS;

/** Holds an immutable value, and notifies waiters when the value is replaced. */
export class Store<State extends object> {
  readonly #changed = new Condition();
  #state: State;

  constructor(state: State) {
    this.#state = state;
  }

  get state(): State {
    return this.#state;
  }

  set(changes: Partial<State>): void {
    this.#state = { ...this.#state, ...changes };
    this.#changed.notify();
  }

  until(holds: (state: State) => boolean, signal?: AbortSignal): Promise<void> {
    return this.#changed.until(() => holds(this.#state), signal);
  }
}

/** Renders the component again whenever the store changes. */
export function useStore<State extends object>(store: Store<State>): State {
  const [shown, show] = useState(store.state);
  useWhile((signal) => store.until((state) => state !== shown, signal).then(() => show(store.state)), [store, shown]);
  return shown;
}

/** Runs `work` until the component unmounts or an input changes, and then aborts it. */
export function useWhile(work: (signal: AbortSignal) => Promise<unknown>, inputs: unknown[]): void {
  useEffect(() => {
    const over = new AbortController();
    work(over.signal).catch((error: unknown) => over.signal.aborted || reportError(error));
    return () => over.abort();
  }, inputs);
}

export async function whileHidden(signal: AbortSignal): Promise<void> {
  while (document.hidden) await delay(SECOND_MS, signal);
  signal.throwIfAborted();
}

export interface Polled<Value> {
  value?: Value;
  error?: ComputerError;
}

/** Reads again and again while the page is visible, and at once when an input changes. A failure keeps the last value. */
export function usePolled<Value>(read: () => Promise<Value>, inputs: unknown[], everyMs = POLL_MS): Polled<Value> {
  const [polled, setPolled] = useState<Polled<Value>>({});
  useWhile(async (signal) => {
    for (; ; await delay(everyMs, signal).then(() => whileHidden(signal))) {
      const next: Polled<Value> = await read().then(
        (value) => ({ value }),
        (error: unknown) => ({ error: ComputerError.from(error) }),
      );
      signal.throwIfAborted();
      setPolled(({ value }) => ({ value, ...next }));
    }
  }, inputs);
  return polled;
}
