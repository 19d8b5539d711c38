import { Condition, onAbort } from '../base/async.js';
import { codeOf } from '../protocol/errors.js';
import type { Method } from '../protocol/method.js';
import { type MethodName, methods } from '../protocol/methods.js';
import { cancelled, type RequestOptions } from './connection.js';
import type { Fields, Transport } from './transport.js';

/** The items of an endless method. Leaving the loop cancels it. */
export async function* streamItems(
  transport: Transport,
  name: MethodName,
  params: Fields,
  signals: (AbortSignal | undefined)[],
  upload: RequestOptions['upload'],
): AsyncGenerator<unknown, void> {
  const { signal, abort, release } = linkSignals(signals);
  const { streaming }: Method = methods[name];
  const changed = new Condition();
  const queue: { item: unknown; consumed(): void }[] = [];
  let current = params;
  let end: { error?: unknown } | undefined;

  const onItem = (item: unknown, consumed: () => void) => {
    const fields = item as Fields;
    const pick = (names: readonly string[] = []) => Object.fromEntries(names.map((one) => [one, fields[one]]));
    current = { ...params, ...pick(streaming?.resumesBy) };
    if (streaming?.pinnedBy) current.expect = { ...(params.expect as object), ...pick(streaming.pinnedBy) };
    if (streaming?.hiddenType && fields.type === streaming.hiddenType) return consumed();
    queue.push({ item, consumed });
    changed.notify();
  };
  const finish = (outcome: { error?: unknown }) => {
    end = outcome;
    changed.notify();
  };
  transport
    .request(name, () => ({ streamWindow: streaming?.window ?? 1, ...current }), { signal, onItem, upload })
    .then(
      () => finish({}),
      (error: unknown) => finish({ error }),
    );

  try {
    for (;;) {
      await changed.until(() => queue.length > 0 || end !== undefined);
      if (signal.aborted) throw cancelled(signal);
      // If the fence invalidated the stream, the queued items are stale too, so they are dropped.
      if (end?.error && (queue.length === 0 || codeOf(end.error) === 'revision-invalidated')) throw end.error;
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

/** How many items may be queued for a slow `onItem`. */
const HANDLER_WINDOW = 8;

/** Makes a call that has a result. Its items go to `onItem` one at a time, and the daemon waits if `onItem` is slow. */
export async function callWithItems(
  transport: Transport,
  name: MethodName,
  params: Fields,
  signals: (AbortSignal | undefined)[],
  { onItem, upload }: { onItem?(item: never): unknown; upload?: RequestOptions['upload'] },
): Promise<unknown> {
  const { signal, abort, release } = linkSignals(signals);
  let handled: Promise<unknown> = Promise.resolve();
  let thrown: { error: unknown } | undefined;
  const handle: RequestOptions['onItem'] = (item, consumed) => {
    handled = handled
      .then(() => thrown ?? onItem?.(item as never))
      .then(consumed, (error: unknown) => {
        thrown = { error };
        abort();
      });
  };
  try {
    const fields = onItem ? { streamWindow: HANDLER_WINDOW, ...params } : params;
    const result = await transport.request(name, () => fields, { signal, onItem: handle, upload });
    await handled;
    if (thrown) throw thrown.error;
    return result;
  } catch (error) {
    throw thrown ? thrown.error : error;
  } finally {
    release();
  }
}

/**
 * A signal that aborts when any of the given signals does. Unlike with `AbortSignal.any`, `release` detaches it, so it
 * does not leak on a long-lived signal.
 */
function linkSignals(signals: (AbortSignal | undefined)[]): {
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
