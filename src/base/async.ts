import pLimit from 'p-limit';
import pMap from 'p-map';

/**
 * Every call in flight listens to the signal of its link or handle, and Node warns of a leak at the eleventh listener.
 * So each signal gets one real listener, which calls those in this set.
 */
const listenersOf = new WeakMap<AbortSignal, Set<() => void>>();

function listenTo(signal: AbortSignal): Set<() => void> {
  const listeners = new Set<() => void>();
  listenersOf.set(signal, listeners);
  signal.addEventListener('abort', () => {
    for (const listener of listeners) listener();
  });
  return listeners;
}

/** Runs `listener` once when `signal` aborts, at once if it has. Returns a function that stops listening. */
export function onAbort(signal: AbortSignal | undefined, listener: () => void): () => void {
  if (signal?.aborted) listener();
  if (!signal || signal.aborted) return () => {};
  const listeners = listenersOf.get(signal) ?? listenTo(signal);
  const own = () => listener();
  listeners.add(own);
  return () => listeners.delete(own);
}

/** Stops waiting for `work` when `signal` aborts. The work itself goes on. */
export function abortable<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  return new Promise((resolve, reject) => {
    const stop = onAbort(signal, () => reject(signal?.reason));
    work.then(resolve, reject).finally(stop);
  });
}

/** Rejects with the signal's reason when it aborts, and never resolves. */
export function untilAborted(signal: AbortSignal): Promise<never> {
  return new Promise((_, reject) => onAbort(signal, () => reject(signal.reason)));
}

export async function delay(milliseconds: number, signal?: AbortSignal): Promise<void> {
  let timer: ReturnType<typeof setTimeout> | undefined;
  const elapsed = new Promise<void>((resolve) => {
    timer = setTimeout(resolve, milliseconds);
  });
  await abortable(elapsed, signal).finally(() => clearTimeout(timer));
}

/** Settles as `work` does, or with what `late` returns or throws once the time is up. The work itself goes on. */
export function within<T, Late>(milliseconds: number, work: Promise<T>, late: () => Late): Promise<T | Late> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => resolve(Promise.resolve().then(late)), milliseconds);
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

/** Runs tasks one at a time, in the order given. */
export class Mutex {
  readonly #limit = pLimit(1);

  get isBusy(): boolean {
    return this.#limit.activeCount > 0;
  }

  run<T>(task: () => Promise<T>): Promise<T> {
    // The extra tick lets the previous task's caller act on its result before this task starts.
    return this.#limit(() => Promise.resolve().then(task));
  }
}

/** Returns a function that runs tasks in the order given, `width` at a time. */
export function limiter(width: number): <T>(task: () => Promise<T>) => Promise<T> {
  return pLimit(width);
}

/** Lets tasks wait for a condition that others bring about. */
export class Condition {
  #waiters = new Set<() => void>();

  notify(): void {
    for (const wake of this.#waiters) wake();
  }

  until(holds: () => boolean, signal?: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      if (holds()) return resolve();
      const wake = () => {
        if (!holds()) return;
        this.#waiters.delete(wake);
        stop();
        resolve();
      };
      this.#waiters.add(wake);
      const stop = onAbort(signal, () => {
        this.#waiters.delete(wake);
        reject(signal?.reason);
      });
    });
  }
}

/** Runs `task` on every item, `width` at a time. After a failure it starts no more, and rejects when the rest end. */
export async function inParallel<T>(
  items: Iterable<T>,
  width: number,
  task: (item: T) => Promise<void>,
): Promise<void> {
  const failures: unknown[] = [];
  // By itself, `pMap` either rejects while tasks still run, or goes on starting them.
  const attempt = async (item: T) => {
    if (failures.length === 0) await task(item).catch((error: unknown) => failures.push(error));
  };
  await pMap([...items], attempt, { concurrency: Math.max(1, width) });
  if (failures.length > 0) throw failures[0];
}
