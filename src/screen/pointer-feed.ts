import { Condition, delay } from '../base/async.js';
import type { Desktop } from '../computers/link/desktops.js';
import { deliver, type ItemSink } from '../fence/operation.js';
import type { Pointer } from '../protocol/methods/screen.js';
import type { Cursor } from '../wire/calls.js';
import { encodeCursor } from './encoder.js';

/** The pause after each report. An honest guest reports no faster than this anyway. */
const REST_MS = 20;

interface Run {
  over: AbortController;
  viewers: number;
  latest?: Pointer;
}

/** One display's pointer. All viewers share one stream from the guest, which runs only while there is a viewer. */
export class PointerFeed {
  readonly #desktop: Desktop;
  readonly #changed = new Condition();
  #run?: Run;

  constructor(desktop: Desktop) {
    this.#desktop = desktop;
  }

  async serve(sink: ItemSink<Pointer>, signal: AbortSignal): Promise<never> {
    if (!this.#run || this.#run.over.signal.aborted) this.#run = this.#follow();
    const run = this.#run;
    run.viewers++;
    try {
      for (let seen: Pointer | undefined; ; ) {
        await this.#changed.until(() => run.latest !== seen || run.over.signal.aborted, signal);
        run.over.signal.throwIfAborted();
        seen = run.latest;
        if (seen) await deliver(sink, seen);
      }
    } finally {
      if (--run.viewers === 0) run.over.abort();
    }
  }

  #follow(): Run {
    const { link, displayId } = this.#desktop;
    const run: Run = { over: new AbortController(), viewers: 0 };
    let shape: { pixels: Uint8Array; bytes: Uint8Array } | undefined;
    const onItem = async (cursor: Cursor) => {
      const { pixels, ...place } = cursor;
      if (!shape || Buffer.compare(shape.pixels, pixels) !== 0) shape = { pixels, bytes: await encodeCursor(cursor) };
      run.latest = { ...place, bytes: shape.bytes };
      this.#changed.notify();
      await delay(REST_MS);
    };
    link.call('screen.pointer', { displayId }, { signal: run.over.signal, onItem }).catch((error: unknown) => {
      run.over.abort(error);
      this.#changed.notify();
    });
    return run;
  }
}
