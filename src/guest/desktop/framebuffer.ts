import { closeSync, openSync, readSync } from 'node:fs';
import type { CursorImage } from 'x11';
import { Condition, onAbort, Serial } from '../../protocol/async.js';
import type { Rectangle, Size } from '../../protocol/fields.js';
import { type CallResult, CURSOR_SIDE_PIXELS_MAX, type Cursor } from '../../wire/calls.js';
import { encodeRuns } from '../../wire/pixels.js';
import { coalesce } from '../../wire/rectangles.js';
import type { XConnection } from '../x/connection.js';

/** Offsets in the header of the XWD file that Xvfb maps as its screen. A colour table follows it, then the pixels. */
const XWD = { headerSize: 0, colourCount: 76, colourBytes: 12, fixedBytes: 100 };

/** Shared by all displays. It is filled and encoded without yielding. */
let scratch = new Int32Array();

/** Reads what DAMAGE reports as changed from Xvfb's screen file. Unless it is pulled, it costs one event in all. */
export class Framebuffer {
  readonly #x: XConnection;
  readonly #size: Size;
  readonly #file: number;
  readonly #pixelsAt: number;
  readonly #damage: number;
  readonly #region: number;
  readonly #pulls = new Serial();
  readonly #changed = new Condition();
  #serial = 0;
  #damaged = true;

  constructor(x: XConnection, path: string, size: Size) {
    this.#x = x;
    this.#size = size;
    this.#file = openSync(path, 'r');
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

  pull(after: number): Promise<CallResult<'screen.pull'>> {
    return this.#pulls.run(async () => {
      const { client, extensions } = this.#x;
      // The grab keeps other clients from drawing between the report and the read, so a frame is never torn.
      client.GrabServer();
      let areas: Rectangle[];
      try {
        extensions.damage.Subtract(this.#damage, 0, this.#region);
        const damaged = await this.#x.ask<{ rectangles: Rectangle[] }>((done) =>
          extensions.fixes.FetchRegion(this.#region, done),
        );
        this.#x.closed.throwIfAborted();
        this.#damaged = false;
        areas = after === this.#serial ? coalesce(damaged.rectangles) : [{ x: 0, y: 0, ...this.#size }];
        this.#read(areas);
      } finally {
        client.UngrabServer();
      }
      if (areas.length > 0) this.#serial++;
      this.#changed.notify();
      const patches = areas.map((area) => ({ ...area, runs: encodeRuns(scratch, this.#size.width, area) }));
      return { serial: this.#serial, patches };
    });
  }

  async cursor(): Promise<Cursor | undefined> {
    const image = await this.#x
      .ask<CursorImage>((done) => this.#x.extensions.fixes.GetCursorImage(done))
      // The server answers with an error while no cursor is shown.
      .catch(() => this.#x.closed.throwIfAborted());
    if (!image || Math.max(image.width, image.height) > CURSOR_SIDE_PIXELS_MAX) return undefined;
    const { x, y, xhot, yhot, width, height, cursorImage } = image;
    return { x: x - xhot, y: y - yhot, width, height, pixels: cursorImage };
  }

  #read(areas: Rectangle[]): void {
    const { width, height } = this.#size;
    if (scratch.length < width * height) scratch = new Int32Array(width * height);
    for (const area of areas) {
      const start = area.y * width * 4;
      readSync(this.#file, scratch, start, area.height * width * 4, this.#pixelsAt + start);
    }
  }
}
