import { createHash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { Mutex } from '../base/async.js';
import type { Desktop } from '../computers/link/desktops.js';
import { trust } from '../computers/link/guest-link.js';
import type { Rectangle } from '../protocol/fields.js';
import type { CallResult, Cursor } from '../wire/calls.js';
import { area } from '../wire/rectangles.js';
import { BandedPng } from './banded-png.js';
import { drawCursor, type Encoded, type Encoding, encode } from './encoder.js';
import { type Patch, ShadowFrame } from './shadow-frame.js';

/** How many encodings of an unchanged frame are cached. Past this the least recently used is dropped. */
const ENCODINGS_MAX = 8;

export interface View extends Encoding {
  region: Rectangle;
  width: number;
  cursor?: Cursor;
}

type Shown = Omit<CallResult<'screen.pull'>, 'serial'>;

/** Keeps a shadow frame in step with one display, and caches the frame's encodings until it changes. */
export class Mirror {
  readonly desktop: Desktop;
  readonly frame: ShadowFrame;
  readonly #png: BandedPng;
  readonly #pulls = new Mutex();
  readonly #listeners = new Set<(changed: Rectangle[]) => void>();
  readonly #encodings = new LRUCache<string, Promise<Encoded>>({ max: ENCODINGS_MAX });
  #nextPull?: Promise<Shown>;
  /** The guest's number for the last pull, which is what the shadow frame holds. */
  #serial = -1;

  constructor(desktop: Desktop) {
    this.desktop = desktop;
    this.frame = new ShadowFrame(desktop.size);
    this.#png = new BandedPng(this.frame, desktop.size);
  }

  /**
   * Brings the frame up to date, and resolves to its target and dialogs. Callers share a pull only if it has not begun,
   * so no caller gets a frame older than its call.
   */
  refresh(): Promise<Shown> {
    this.#nextPull ??= this.#pulls.run(() => {
      this.#nextPull = undefined;
      return this.#pull();
    });
    return this.#nextPull;
  }

  /** Resolves when something has been drawn since the last refresh. */
  async untilDamaged(signal: AbortSignal): Promise<void> {
    await this.desktop.link.call('screen.wait', { displayId: this.desktop.displayId, after: this.#serial }, { signal });
  }

  /** Returns a function that stops listening. */
  onChange(listener: (changed: Rectangle[]) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** Encodes the frame as it is at this moment. */
  encode(view: View): Promise<Encoded> {
    const { region, width, format, quality, cursor } = view;
    const pointer = cursor && [cursor.x, cursor.y, createHash('sha1').update(cursor.pixels).digest('base64')];
    const key = [region.x, region.y, region.width, region.height, width, format, quality, pointer].join();
    const known = this.#encodings.get(key);
    if (known) return known;

    const encoded = this.#encodeAnew(view);
    encoded.catch(() => this.#encodings.delete(key));
    this.#encodings.set(key, encoded);
    return encoded;
  }

  #encodeAnew({ region, width, format, quality, cursor }: View): Promise<Encoded> {
    const isWhole = width === region.width && area(region) === area(this.desktop.size);
    if (isWhole && format === 'png' && !cursor) return this.#png.encode();
    const picture = this.frame.crop(region);
    if (cursor) drawCursor(picture, region, cursor);
    return encode(picture, { format, quality }, width);
  }

  async #pull(): Promise<Shown> {
    const { link, displayId } = this.desktop;
    const update = this.frame.update();
    const onItem = (patch: Patch) => trust('screen.pull', () => update.add(patch));
    const { serial, ...shown } = await link.call('screen.pull', { displayId, after: this.#serial }, { onItem });
    const changed = update.commit();
    const isFirst = this.#serial < 0;
    this.#serial = serial;
    if (changed.length > 0) this.#encodings.clear();
    for (const region of changed) this.#png.invalidate(region);
    // Nobody has seen the blank frame that the first pull replaces.
    if (changed.length > 0 && !isFirst) for (const listener of this.#listeners) listener(changed);
    return shown;
  }
}
