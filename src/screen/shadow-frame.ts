import type { Rectangle, Size } from '../protocol/fields.js';
import { decodeRuns } from '../wire/pixels.js';
import { area, contains, isCaret, union } from '../wire/rectangles.js';

/** More patches than this in one update fail it. An honest guest sends at most a tenth as many. */
const PATCHES_MAX = 1024;

/** A run of a single pixel. */
const RUN_BYTES_PER_PIXEL_MAX = 5;

export interface Patch extends Rectangle {
  runs: Uint8Array;
}

/** RGB pixels in a buffer that is not shared, so the holder may change them. */
export interface Picture extends Size {
  pixels: Buffer;
}

/** Returns a function that throws once the patches of one update are more than a screen of this size can take. */
export function patchBudget(size: Size): (patch: Patch) => void {
  let [room, patches] = [area(size), 0];
  return (patch) => {
    room -= area(patch);
    const fits = room >= 0 && contains(size, patch) && patch.runs.length <= RUN_BYTES_PER_PIXEL_MAX * area(patch);
    if (!fits || ++patches > PATCHES_MAX) throw new RangeError('The patches do not fit the screen.');
  };
}

/** The host's copy of one display. */
export class ShadowFrame {
  readonly #size: Size;
  readonly #pixels: Buffer;
  readonly #marks = new Set<Map<number, Buffer>>();

  constructor(size: Size) {
    this.#size = size;
    this.#pixels = Buffer.alloc(size.width * size.height * 3);
  }

  /**
   * Begins one change of the frame. `add` decodes a patch as it arrives and returns the rows that really differ, or throws if
   * its runs are not valid. The patches have passed a `patchBudget`. Nothing shows until `commit`.
   */
  update(): { add(patch: Patch): Rectangle | undefined; commit(): Rectangle[] } {
    const decoded: { region: Rectangle; pixels: Buffer }[] = [];
    return {
      add: ({ runs, ...region }) => {
        const differing = this.#differing(region, decodeRuns(runs, area(region)));
        if (differing) decoded.push(differing);
        return differing?.region;
      },
      commit: () => decoded.map(({ region, pixels }) => this.#paint(region, pixels)),
    };
  }

  /**
   * Remembers the frame as it is, by keeping each row before it is painted over. The function that this returns ends that, and
   * tells whether more than a caret differs.
   */
  mark(): () => boolean {
    const rows = new Map<number, Buffer>();
    this.#marks.add(rows);
    return () => {
      this.#marks.delete(rows);
      let difference: Rectangle | undefined;
      for (const [y, old] of rows) {
        const now = this.#rowAt(y);
        if (old.equals(now)) continue;
        const differs = (byte: number, index: number) => byte !== now[index];
        const [x, last] = [Math.floor(old.findIndex(differs) / 3), Math.floor(old.findLastIndex(differs) / 3)];
        const row = { x, y, width: last - x + 1, height: 1 };
        difference = union(difference ?? row, row);
        if (!isCaret(difference)) return true;
      }
      return false;
    };
  }

  /** A copy, since an encoder reads it on another thread while the next patches arrive. */
  crop(region: Rectangle): Picture {
    const rowBytes = region.width * 3;
    const pixels = Buffer.allocUnsafeSlow(rowBytes * region.height);
    const rows = this.#rowsPerCopy(region, region.height);
    for (let row = 0; row < region.height; row += rows) {
      const start = this.#offsetOf(region, row);
      this.#pixels.copy(pixels, row * rowBytes, start, start + rows * rowBytes);
    }
    return { pixels, width: region.width, height: region.height };
  }

  /** A copy of whole rows in PNG's layout: each row starts with a zero byte, which means "no filter". */
  scanlines(y: number, rows: number): Buffer {
    const rowBytes = this.#size.width * 3;
    const lines = Buffer.allocUnsafe((1 + rowBytes) * rows);
    for (let row = 0; row < rows; row++) {
      lines[row * (1 + rowBytes)] = 0;
      this.#pixels.copy(lines, row * (1 + rowBytes) + 1, (y + row) * rowBytes, (y + row + 1) * rowBytes);
    }
    return lines;
  }

  #rowAt(y: number): Buffer {
    const rowBytes = this.#size.width * 3;
    return this.#pixels.subarray(y * rowBytes, (y + 1) * rowBytes);
  }

  /** The patch without the rows at its top and bottom that the frame has already. */
  #differing(region: Rectangle, pixels: Buffer): { region: Rectangle; pixels: Buffer } | undefined {
    const rowBytes = region.width * 3;
    const same = (row: number) => {
      const start = this.#offsetOf(region, row);
      return pixels.compare(this.#pixels, start, start + rowBytes, row * rowBytes, (row + 1) * rowBytes) === 0;
    };
    let top = 0;
    let bottom = region.height;
    while (top < bottom && same(top)) top++;
    while (top < bottom && same(bottom - 1)) bottom--;
    if (top === bottom) return undefined;
    return { region: { ...region, y: region.y + top, height: bottom - top }, pixels: pixels.subarray(top * rowBytes) };
  }

  #paint(region: Rectangle, pixels: Buffer): Rectangle {
    for (const kept of this.#marks)
      for (let y = region.y; y < region.y + region.height; y++)
        if (!kept.has(y)) kept.set(y, Buffer.from(this.#rowAt(y)));
    const rowBytes = region.width * 3;
    const rows = this.#rowsPerCopy(region, region.height);
    for (let row = 0; row < region.height; row += rows) {
      pixels.copy(this.#pixels, this.#offsetOf(region, row), row * rowBytes, (row + rows) * rowBytes);
    }
    return region;
  }

  /** Full-width rows are contiguous in memory, so they can be copied at once. */
  #rowsPerCopy({ width }: Rectangle, rows: number): number {
    return width === this.#size.width ? rows : 1;
  }

  #offsetOf({ x, y }: Rectangle, row: number): number {
    return ((y + row) * this.#size.width + x) * 3;
  }
}
