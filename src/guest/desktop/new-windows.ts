import x11 from 'x11';
import type { Rectangle } from '../../protocol/fields.js';
import type { XConnection } from '../x/connection.js';
import { ALL_PLANES, Z_PIXMAP } from '../x/constants.js';
import { attributesOf, describe, isViewable, windowIn } from '../x/windows.js';

/** Smaller windows are helpers that are never painted. */
const SIDE_PIXELS_MIN = 16;

/** After this many drawings a window counts as painted. If it is not, something else keeps the screen busy anyway. */
const DRAWINGS_KEPT_MAX = 1024;

/** The windows that have come up since some input, and whether their applications have painted them. */
export class NewWindows {
  readonly #x: XConnection;
  /** What was drawn after each child of the root window was mapped. */
  readonly #unpainted = new Map<number, Rectangle[]>();

  constructor(x: XConnection) {
    this.#x = x;
  }

  noteMapped(frame: number): void {
    this.#unpainted.set(frame, []);
  }

  noteDrawn(area: Rectangle): void {
    for (const [frame, drawn] of this.#unpainted)
      if (drawn.push(area) > DRAWINGS_KEPT_MAX) this.#unpainted.delete(frame);
  }

  async arePainted(): Promise<boolean> {
    for (const [frame, drawn] of [...this.#unpainted])
      if (await this.#isPainted(frame, drawn)) this.#unpainted.delete(frame);
    return this.#unpainted.size === 0;
  }

  async #isPainted(frame: number, drawn: Rectangle[]): Promise<boolean> {
    const x = this.#x;
    const window = (await windowIn(x, frame)) ?? frame;
    const [described, attributes, isShown] = await Promise.all([
      describe(x, window),
      attributesOf(x, window),
      isViewable(x, window),
    ]);
    // A window that does not select Expose events has nothing to paint but its background.
    if (!described || !isShown || !((attributes?.allEventMasks ?? 0) & x11.eventMask.Exposure)) return true;
    const { width, height } = described.info;
    if (Math.min(width, height) < SIDE_PIXELS_MIN) return true;
    const drawings = drawn.filter((area) => overlaps(area, described.info)).length;
    if (drawings !== 1) return drawings > 1;
    // A single drawing is either the server filling the background, or the application's whole first frame. If all
    // pixels have the same colour, it was the background.
    const image = await x.askAbout<{ data: Buffer }>((done) =>
      x.client.GetImage(Z_PIXMAP, window, 0, 0, width, height, ALL_PLANES, done),
    );
    return !image?.data.subarray(4).equals(image.data.subarray(0, -4));
  }
}

function overlaps(a: Rectangle, b: Rectangle): boolean {
  return a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
}
