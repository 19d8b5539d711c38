import { abortable, Condition, delay, within } from '../base/async.js';
import { SECOND_MS } from '../base/units.js';
import type { ItemSink } from '../fence/operation.js';
import type { Rectangle } from '../protocol/fields.js';
import type { Frame, WatchOptions } from '../protocol/methods/screen.js';
import { coalesce } from '../wire/rectangles.js';
import { type Encoded, type Encoding, encode, mediaTypeOf } from './encoder.js';
import type { Mirror } from './mirror.js';
import { Motion } from './motion.js';

/** If pulled pixels have waited longer than this for a viewer, they are pulled again. */
const PULL_AGE_MS_MAX = 30;

/**
 * One display's stream, shared by all viewers who want the same encoding and rate. Only the latest update is kept. A
 * viewer that has missed an earlier update gets a key frame, so nothing queues for a slow viewer.
 */
export class Broadcast {
  readonly #mirror: Mirror;
  readonly #options: WatchOptions;
  readonly #changed = new Condition();
  readonly #over = new AbortController();
  readonly #motion?: Motion;
  #dirty: Rectangle[] = [];
  #latest?: Promise<Frame>;
  /** Counts the updates so far. */
  #tick = 0;
  #viewers = 0;
  #waitingViewers = 0;

  constructor(mirror: Mirror, options: WatchOptions) {
    this.#mirror = mirror;
    this.#options = options;
    this.#motion = options.motionQuality === undefined ? undefined : new Motion();
    const stop = mirror.onChange((changed) => {
      this.#dirty = coalesce([...this.#dirty, ...changed]);
    });
    this.#produce().catch((error: unknown) => {
      stop();
      this.#over.abort(error);
      this.#changed.notify();
    });
  }

  /** Aborts when the last viewer has left, or the display has failed. */
  get over(): AbortSignal {
    return this.#over.signal;
  }

  /** Sends frames until `signal` aborts or the display fails. */
  async serve(sink: ItemSink<Frame>, signal: AbortSignal): Promise<never> {
    this.#viewers++;
    try {
      for (let seen: number | undefined; ; ) {
        await sink.ready();
        if (seen !== undefined) await this.#untilAfter(seen, signal);
        const update = seen === this.#tick - 1 ? this.#latest : undefined;
        if (!update) await abortable(this.#mirror.refresh(), signal);
        // The key frame includes the pending changes. If there is no other viewer, they need no update of their own.
        if (!update && this.#viewers === 1) this.#dirty = [];
        seen = this.#tick;
        sink.send(await abortable(update ?? this.#keyFrame(), signal));
      }
    } finally {
      if (--this.#viewers === 0) this.#over.abort();
    }
  }

  async #untilAfter(seen: number, signal: AbortSignal): Promise<void> {
    this.#waitingViewers++;
    this.#changed.notify();
    try {
      await this.#changed.until(() => this.#tick > seen || this.over.aborted, signal);
    } finally {
      this.#waitingViewers--;
    }
    this.over.throwIfAborted();
  }

  /** Pulls the next pixels while the last update is being encoded, and then waits until a viewer is ready for them. */
  async #produce(): Promise<never> {
    const frameMs = SECOND_MS / this.#options.maxFps;
    const untilWanted = () => this.#changed.until(() => this.#waitingViewers > 0, this.over);
    await untilWanted();
    for (;;) {
      if (this.#dirty.length === 0) await this.#untilDue();
      const nextAt = performance.now() + frameMs;
      await this.#mirror.refresh();
      const pulledAt = performance.now();
      await this.#latest;
      await untilWanted();
      if (performance.now() - pulledAt > PULL_AGE_MS_MAX) await this.#mirror.refresh();
      const changed = this.#dirty.splice(0);
      const { regions, isCheap } = this.#motion?.next(changed, performance.now()) ?? {
        regions: changed,
        isCheap: false,
      };
      if (regions.length > 0) {
        const chosen = this.#encodingFor(isCheap);
        this.#latest = this.#frame(false, regions, chosen, async (region) =>
          encode(await this.#mirror.frame.crop(region), chosen),
        );
        this.#tick++;
        this.#changed.notify();
        // If encoding fails, the next iteration throws when it awaits `#latest`.
        this.#latest.catch(() => {});
      }
      if (nextAt > performance.now()) await delay(nextAt - performance.now(), this.over);
    }
  }

  /** Waits until something is drawn, or until the blurred regions are due to be sent sharp. */
  #untilDue(): Promise<void> {
    const damaged = this.#mirror.untilDamaged(this.over);
    const restsAt = this.#motion?.restsAt;
    return restsAt === undefined ? damaged : within(Math.max(0, restsAt - performance.now()), damaged, () => {});
  }

  #encodingFor(isCheap: boolean): Encoding {
    const { format, quality, motionQuality } = this.#options;
    return isCheap && motionQuality ? { format: 'jpeg', quality: motionQuality } : { format, quality };
  }

  #keyFrame(): Promise<Frame> {
    const { size } = this.#mirror.desktop;
    const whole = { x: 0, y: 0, ...size };
    const isCheap = this.#motion?.isMoving ?? false;
    if (isCheap) this.#motion?.blur([whole]);
    const chosen = this.#encodingFor(isCheap);
    return this.#frame(true, [whole], chosen, (region) =>
      this.#mirror.encode({ ...chosen, region, width: size.width }),
    );
  }

  /** Asks for all the pixels before its first `await`, so all rectangles show the same moment. */
  async #frame(
    key: boolean,
    regions: Rectangle[],
    { format }: Encoding,
    render: (region: Rectangle) => Promise<Encoded>,
  ): Promise<Frame> {
    const { backendGeneration, displayId, size } = this.#mirror.desktop;
    const capturedAt = new Date().toISOString();
    const rectangles = await Promise.all(
      regions.map(async (region) => ({ ...region, bytes: (await render(region)).bytes })),
    );
    return { key, backendGeneration, displayId, ...size, mediaType: mediaTypeOf(format), capturedAt, rectangles };
  }
}
