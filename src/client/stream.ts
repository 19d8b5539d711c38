import { Condition, onAbort } from '../protocol/async.js';
import type { Frame } from '../protocol/methods/screen.js';
import type { MethodName } from '../protocol/methods.js';
import { cancelled } from './connection.js';
import type { Fields, Transport } from './transport.js';

/** How each stream goes on after a dropped connection, and how many of its items may wait for a slow reader. */
const STREAMS: Partial<Record<MethodName, { window: number; resume(params: Fields, last: never): Fields }>> = {
  'screen.watch': {
    window: 2,
    resume: (params, { backendGeneration, displayId }: Frame) => ({
      ...params,
      expect: { ...(params.expect as object), backendGeneration, displayId },
    }),
  },
};

/** The items of an endless method. Leaving the loop cancels it. */
export async function* streamItems(
  transport: Transport,
  name: MethodName,
  params: Fields,
  signals: (AbortSignal | undefined)[],
): AsyncGenerator<unknown, void> {
  const { signal, abort, release } = linkSignals(signals);
  const { window = 1, resume } = STREAMS[name] ?? {};
  const changed = new Condition();
  const queue: { item: unknown; consumed(): void }[] = [];
  let current = params;
  let end: { error?: unknown } | undefined;

  const onItem = (item: unknown, consumed: () => void) => {
    current = resume?.(params, item as never) ?? params;
    queue.push({ item, consumed });
    changed.notify();
  };
  const finish = (outcome: { error?: unknown }) => {
    end = outcome;
    changed.notify();
  };
  transport
    .request(name, () => ({ streamWindow: window, ...current }), { signal, onItem })
    .then(
      () => finish({}),
      (error: unknown) => finish({ error }),
    );

  try {
    for (;;) {
      await changed.until(() => queue.length > 0 || end !== undefined);
      if (signal.aborted) throw cancelled(signal);
      // What is still queued when a stream is invalidated is as stale as the stream.
      if (end?.error) throw end.error;
      const next = queue.shift();
      if (!next) return;
      next.consumed();
      yield next.item;
    }
  } finally {
    abort();
    release();
  }
}

/** A signal that aborts with any of the given ones. Unlike `AbortSignal.any`, it can be released from long-lived ones. */
export function linkSignals(signals: (AbortSignal | undefined)[]): {
  signal: AbortSignal;
  abort(): void;
  release(): void;
} {
  const controller = new AbortController();
  const stops = signals.map((signal) => onAbort(signal, () => controller.abort(signal?.reason)));
  return {
    signal: controller.signal,
    abort: () => controller.abort(),
    release() {
      for (const stop of stops) stop();
    },
  };
}
