import type { Rectangle } from '../protocol/fields.js';
import { area, coalesce } from '../wire/rectangles.js';

/** A smaller change, such as a typed line, is cheap in any encoding. */
const LARGE_PIXELS = 256 * 256;

/**
 * Large changes closer together than this are motion. After this long without a large change, the screen is at rest.
 */
const REST_MS = 200;

/** Tells motion from rest in one stream, and remembers what was sent blurred. Times are `performance.now()`. */
export class Motion {
  #largeAt = -Infinity;
  #blurred: Rectangle[] = [];

  get isMoving(): boolean {
    return this.#blurred.length > 0;
  }

  /** When the blurred regions are due to be sent sharp, unless another large change comes first. */
  get restsAt(): number | undefined {
    return this.isMoving ? this.#largeAt + REST_MS : undefined;
  }

  blur(regions: Rectangle[]): void {
    this.#blurred = coalesce([...this.#blurred, ...regions]);
  }

  /** The regions to send after this change, and whether they may be blurred. An isolated large change is sent sharp. */
  next(changed: Rectangle[], now: number): { regions: Rectangle[]; isCheap: boolean } {
    const isLarge = changed.reduce((sum, region) => sum + area(region), 0) >= LARGE_PIXELS;
    const isSoon = now < this.#largeAt + REST_MS;
    if (isLarge) this.#largeAt = now;
    if (isLarge && isSoon) this.blur(changed);
    return {
      regions: isSoon ? changed : coalesce([...this.#blurred.splice(0), ...changed]),
      isCheap: isLarge && isSoon,
    };
  }
}
