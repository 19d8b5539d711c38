import { createHash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { Mutex } from '../base/async.js';
import type { Desktop } from '../computers/link/desktops.js';
import { trust, unintelligible } from '../computers/link/guest-link.js';
import type { Rectangle } from '../protocol/fields.js';
import type { CallResult, Cursor } from '../wire/calls.js';
import { area } from '../wire/rectangles.js';
import { drawCursor, type Encoded, type Encoding, encode } from './encoder.js';
import { RemoteFrame } from './remote-frame.js';
import { type Patch, patchBudget } from './shadow-frame.js';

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
  readonly frame: RemoteFrame;
  readonly #pulls = new Mutex();
  readonly #listeners = new Set<(changed: Rectangle[]) => void>();
  readonly #encodings = new LRUCache<string, Promise<Encoded>>({ max: ENCODINGS_MAX });
  #nextPull?: Promise<Shown>;
  /** The guest's number for the last pull, which is what the shadow frame holds. */
  #serial = -1;

  constructor(desktop: Desktop) {
    this.desktop = desktop;
    this.frame = new RemoteFrame(desktop.size, desktop.ended);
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

  /** Resolves to whether more than a caret was drawn since the last refresh, and the drawing has paused, in time. */
  async untilRested(timeoutMs: number): Promise<boolean> {
    const { link, displayId } = this.desktop;
    return (await link.call('screen.rest', { displayId, after: this.#serial, timeoutMs })).isDrawn;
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

  async #encodeAnew({ region, width, format, quality, cursor }: View): Promise<Encoded> {
    const isWhole = width === region.width && area(region) === area(this.desktop.size);
    if (isWhole && format === 'png' && !cursor)
      return { ...this.desktop.size, bytes: await this.frame.ask('png', undefined) };
    const picture = await this.frame.crop(region);
    if (cursor) drawCursor(picture, region, cursor);
    return encode(picture, { format, quality }, width);
  }

  /** The thread decodes each patch while the next arrives, and is asked only at the end. */
  async #receive(): Promise<CallResult<'screen.pull'> & { changed: Rectangle[] }> {
    const { link, displayId, size, ended } = this.desktop;
    const check = patchBudget(size);
    let hasPatches = false;
    const onItem = (patch: Patch) => {
      trust('screen.pull', () => check(patch));
      hasPatches = true;
      this.frame.add(patch);
    };
    const differences = () =>
      this.frame.ask('differences', undefined).catch((cause: unknown) => {
        throw ended.aborted ? cause : unintelligible('screen.pull', cause);
      });
    try {
      const result = await link.call('screen.pull', { displayId, after: this.#serial }, { onItem });
      return { ...result, changed: hasPatches ? await differences() : [] };
    } catch (error) {
      // Waiting keeps the patches of failed pulls from piling up.
      await this.frame.ask('end', false).catch(() => {});
      throw error;
    }
  }

  async #pull(): Promise<Shown> {
    const { serial, changed, ...shown } = await this.#receive();
    // The frame changes in the same turn in which the listeners hear of it, so no crop shows more than they know.
    if (changed.length > 0) this.frame.tell('end', true);
    const isFirst = this.#serial < 0;
    this.#serial = serial;
    if (changed.length > 0) this.#encodings.clear();
    // Nobody has seen the blank frame that the first pull replaces.
    if (changed.length > 0 && !isFirst) for (const listener of this.#listeners) listener(changed);
    return shown;
  }
}
