import type { Rectangle, Size } from '../protocol/fields.js';
import { decodeRuns } from '../wire/pixels.js';
import { area, contains, isCaret, union } from '../wire/rectangles.js';

/** More patches than this in one update fail it. An honest guest sends at most a tenth as many. */
const PATCHES_MAX = 1024;

export interface Patch extends Rectangle {
  runs: Uint8Array;
}

/** RGB pixels in a buffer that is not shared, so the holder may change them. */
export interface Picture extends Size {
  pixels: Buffer;
}

/** The host's copy of one display. */
export class ShadowFrame {
  readonly #size: Size;
  readonly #pixels: Buffer;

  constructor(size: Size) {
    this.#size = size;
    this.#pixels = Buffer.alloc(size.width * size.height * 3);
  }

  /**
   * Begins one change of the frame. `add` decodes a patch as it arrives, and throws if it is not valid. Nothing shows
   * until `commit`, which returns the rows that really differ.
   */
  update(): { add(patch: Patch): void; commit(): Rectangle[] } {
    const decoded: { region: Rectangle; pixels: Buffer }[] = [];
    let room = this.#size.width * this.#size.height;
    return {
      add: ({ runs, ...region }) => {
        room -= area(region);
        if (room < 0 || decoded.length >= PATCHES_MAX || !contains(this.#size, region)) {
          throw new RangeError('The patches do not fit the screen.');
        }
        decoded.push({ region, pixels: decodeRuns(runs, area(region)) });
      },
      commit: () => decoded.flatMap(({ region, pixels }) => this.#paint(region, pixels) ?? []),
    };
  }

  /** A copy, since an encoder reads it on another thread while the next patches arrive. */
  crop(region: Rectangle): Picture {
    const rowBytes = region.width * 3;
    const pixels = Buffer.allocUnsafe(rowBytes * region.height);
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

  /** Whether more than a caret differs from an earlier crop of the whole frame. */
  differsFrom({ pixels, width, height }: Picture): boolean {
    const rowBytes = width * 3;
    let difference: Rectangle | undefined;
    for (let y = 0; y < height; y++) {
      const [old, now] = [pixels, this.#pixels].map((all) => all.subarray(y * rowBytes, (y + 1) * rowBytes)) as [
        Buffer,
        Buffer,
      ];
      if (old.equals(now)) continue;
      const differs = (byte: number, index: number) => byte !== now[index];
      const [x, last] = [Math.floor(old.findIndex(differs) / 3), Math.floor(old.findLastIndex(differs) / 3)];
      const row = { x, y, width: last - x + 1, height: 1 };
      difference = union(difference ?? row, row);
      if (!isCaret(difference)) return true;
    }
    return false;
  }

  #paint(region: Rectangle, pixels: Buffer): Rectangle | undefined {
    const rowBytes = region.width * 3;
    const same = (row: number) => {
      const start = this.#offsetOf(region, row);
      return pixels.compare(this.#pixels, start, start + rowBytes, row * rowBytes, (row + 1) * rowBytes) === 0;
    };
    let top = 0;
    let bottom = region.height;
    while (top < bottom && same(top)) top++;
    while (top < bottom && same(bottom - 1)) bottom--;
    const rows = this.#rowsPerCopy(region, bottom - top);
    for (let row = top; row < bottom; row += rows) {
      pixels.copy(this.#pixels, this.#offsetOf(region, row), row * rowBytes, (row + rows) * rowBytes);
    }
    return top < bottom ? { x: region.x, y: region.y + top, width: region.width, height: bottom - top } : undefined;
  }

  /** Full-width rows are contiguous in memory, so they can be copied at once. */
  #rowsPerCopy({ width }: Rectangle, rows: number): number {
    return width === this.#size.width ? rows : 1;
  }

  #offsetOf({ x, y }: Rectangle, row: number): number {
    return ((y + row) * this.#size.width + x) * 3;
  }
}
