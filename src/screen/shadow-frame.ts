import type { Rectangle, Size } from '../protocol/fields.js';
import { decodeRuns } from '../wire/pixels.js';
import { area, contains } from '../wire/rectangles.js';

export interface Patch extends Rectangle {
  runs: Uint8Array;
}

/** RGB pixels that belong to their holder. */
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

  /** Returns the rows of each patch that really differ. Throws, having changed nothing, if a patch is not valid. */
  apply(patches: Patch[]): Rectangle[] {
    const pixelCount = patches.reduce((sum, patch) => sum + area(patch), 0);
    if (pixelCount > this.#size.width * this.#size.height || !patches.every((patch) => contains(this.#size, patch))) {
      throw new Error('The patches do not fit the screen.');
    }
    const decoded = patches.map((patch) => ({ patch, pixels: decodeRuns(patch.runs, area(patch)) }));
    return decoded.flatMap(({ patch, pixels }) => this.#paint(patch, pixels) ?? []);
  }

  /** A copy, since an encoder reads it on another thread while the next patches arrive. */
  crop(region: Rectangle): Picture {
    const rowBytes = region.width * 3;
    const pixels = Buffer.allocUnsafe(rowBytes * region.height);
    for (let row = 0; row < region.height; row++) {
      const start = this.#offsetOf(region, row);
      this.#pixels.copy(pixels, row * rowBytes, start, start + rowBytes);
    }
    return { pixels, width: region.width, height: region.height };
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
    for (let row = top; row < bottom; row++) {
      pixels.copy(this.#pixels, this.#offsetOf(region, row), row * rowBytes, (row + 1) * rowBytes);
    }
    return top < bottom ? { x: region.x, y: region.y + top, width: region.width, height: bottom - top } : undefined;
  }

  #offsetOf({ x, y }: Rectangle, row: number): number {
    return ((y + row) * this.#size.width + x) * 3;
  }
}
