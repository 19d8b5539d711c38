import { closeSync, openSync, readSync, unlinkSync } from 'node:fs';
import { setImmediate as yieldTurn } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import type { CursorImage } from 'x11';
import { Condition, delay, Mutex, onAbort } from '../../base/async.js';
import type { Rectangle, Size } from '../../protocol/fields.js';
import type { Target } from '../../protocol/revision.js';
import { type CallItem, type CallResult, CURSOR_SIDE_PIXELS_MAX, type Cursor } from '../../wire/calls.js';
import type { DialogNews } from '../../wire/dialogs.js';
import { encodeRuns } from '../../wire/pixels.js';
import { coalesce } from '../../wire/rectangles.js';
import type { XConnection } from '../x/connection.js';
import type { Dialogs } from '../x/dialogs.js';
import type { Targets } from '../x/targets.js';
import { watchDrawing } from './settle.js';

/** Offsets in the header of the XWD file that Xvfb maps as its screen. A colour table follows it, then the pixels. */
const XWD = { headerSize: 0, colourCount: 76, colourBytes: 12, fixedBytes: 100 };

/** A large area is sent in bands of about this size, so that encoding, transfer and decoding overlap. */
const BAND_PIXELS = 128 * 1024;

const CURSOR_POLL_MS = 50;

/** A little more than one frame of an application that draws 60 a second. */
const PAUSE_MS = 20;

interface Reading {
  areas: Rectangle[];
  target?: Target;
  dialogs: DialogNews;
}

/**
 * Reads from Xvfb's screen file the areas that the DAMAGE extension reports as changed. X reports damage once, and
 * again only after a pull, so an unwatched display costs no CPU.
 */
export class Framebuffer {
  readonly #x: XConnection;
  readonly #size: Size;
  readonly #targets: Targets;
  readonly #dialogs: Dialogs;
  readonly #file: number;
  readonly #pixelsAt: number;
  readonly #pixels: Int32Array;
  readonly #damage: number;
  readonly #region: number;
  readonly #pulls = new Mutex();
  readonly #changed = new Condition();
  #serial = 0;
  #damaged = true;

  constructor(x: XConnection, targets: Targets, dialogs: Dialogs, path: string, size: Size) {
    this.#x = x;
    this.#size = size;
    this.#targets = targets;
    this.#dialogs = dialogs;
    this.#pixels = new Int32Array(size.width * size.height);
    this.#file = openSync(path, 'r');
    // A lease does not forbid reading files, so anyone could otherwise read a leased screen through this path.
    unlinkSync(path);
    const header = Buffer.alloc(XWD.fixedBytes);
    readSync(this.#file, header);
    this.#pixelsAt = header.readUInt32BE(XWD.headerSize) + header.readUInt32BE(XWD.colourCount) * XWD.colourBytes;

    const { damage, fixes } = x.extensions;
    this.#damage = x.client.AllocID();
    this.#region = x.client.AllocID();
    damage.Create(this.#damage, x.root, damage.ReportLevel.NonEmpty);
    fixes.CreateRegion(this.#region, []);
    x.onEvent((event) => {
      if (event.name !== 'DamageNotify' || event.damage !== this.#damage) return;
      this.#damaged = true;
      this.#changed.notify();
    });
    onAbort(x.closed, () => {
      closeSync(this.#file);
      this.#changed.notify();
    });
  }

  async waitForDamage(after: number, signal: AbortSignal): Promise<void> {
    await this.#changed.until(() => this.#damaged || after !== this.#serial || this.#x.closed.aborted, signal);
    this.#x.closed.throwIfAborted();
  }

  /** Resolves to whether more than a caret has been drawn since that pull, and the drawing has paused. */
  async waitForRest(after: number, timeoutMs: number, signal: AbortSignal): Promise<boolean> {
    const drawing = watchDrawing(this.#x);
    try {
      await this.#x.sync();
      const isDrawn = this.#damaged || after !== this.#serial;
      return await drawing.paused({ isDrawn, quietMs: PAUSE_MS, timeoutMs }, signal);
    } finally {
      if (!this.#x.closed.aborted) drawing.stop();
    }
  }

  pull(after: number, emit: (patch: CallItem<'screen.pull'>) => Promise<void>): Promise<CallResult<'screen.pull'>> {
    return this.#pulls.run(async () => {
      const { areas, ...shown } = (await this.#findUndamaged(after)) ?? (await this.#readDamage(after));
      if (areas.length > 0) this.#serial++;
      this.#changed.notify();
      for (const [index, band] of areas.flatMap(bandsOf).entries()) {
        if (index > 0) await yieldTurn();
        await emit({ ...band, runs: encodeRuns(this.#pixels, this.#size.width, band) });
      }
      return { serial: this.#serial, ...shown };
    });
  }

  async cursor(): Promise<Cursor | undefined> {
    // The server answers with an error while no cursor is shown.
    const image = await this.#x.askAbout<CursorImage>((done) => this.#x.extensions.fixes.GetCursorImage(done));
    if (!image || Math.max(image.width, image.height) > CURSOR_SIDE_PIXELS_MAX) return undefined;
    const { x, y, xhot, yhot, width, height, cursorImage } = image;
    return { x: x - xhot, y: y - yhot, width, height, pixels: cursorImage, hotX: xhot, hotY: yhot };
  }

  /** X reports pointer motion only to the window under the pointer, so the cursor is polled. */
  async followCursor(emit: (cursor: Cursor) => Promise<void>, signal: AbortSignal): Promise<never> {
    for (let last: Cursor | undefined; ; await delay(CURSOR_POLL_MS, signal)) {
      const cursor = await this.cursor();
      this.#x.closed.throwIfAborted();
      if (cursor && !isDeepStrictEqual(cursor, last)) await emit(cursor);
      last = cursor;
    }
  }

  /**
   * The fast path for an unchanged screen. The server sends damage events before its reply to any later request. So if
   * none has arrived when the query for the focus returns, nothing was drawn.
   */
  async #findUndamaged(after: number): Promise<Reading | undefined> {
    if (this.#damaged || after !== this.#serial) return undefined;
    const target = await this.#targets.current();
    const dialogs = await this.#dialogs.current();
    return this.#damaged ? undefined : { areas: [], target, dialogs };
  }

  /**
   * The grab keeps other clients from drawing between the report and the read, so a frame is never torn, and the
   * focus is that of the same moment.
   */
  #readDamage(after: number): Promise<Reading> {
    const { extensions } = this.#x;
    return this.#x.exclusively(async () => {
      // The server reports only the first drawing after Subtract. Clearing the flag any later could lose that report.
      this.#damaged = false;
      extensions.damage.Subtract(this.#damage, 0, this.#region);
      const [damaged, target, dialogs] = await Promise.all([
        this.#x.ask<{ rectangles: Rectangle[] }>((done) => extensions.fixes.FetchRegion(this.#region, done)),
        this.#targets.current(),
        this.#dialogs.current(),
      ]);
      this.#x.closed.throwIfAborted();
      const areas = after === this.#serial ? coalesce(damaged.rectangles) : [{ x: 0, y: 0, ...this.#size }];
      const rowBytes = this.#size.width * 4;
      for (const { y, height } of areas)
        readSync(this.#file, this.#pixels, y * rowBytes, height * rowBytes, this.#pixelsAt + y * rowBytes);
      return { areas, target, dialogs };
    });
  }
}

function bandsOf(area: Rectangle): Rectangle[] {
  const rows = Math.ceil(BAND_PIXELS / area.width);
  return Array.from({ length: Math.ceil(area.height / rows) }, (_, index) => ({
    ...area,
    y: area.y + index * rows,
    height: Math.min(rows, area.height - index * rows),
  }));
}
