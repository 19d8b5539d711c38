import { useEffect, useState } from 'preact/hooks';
import { Condition } from '../../base/async.js';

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
