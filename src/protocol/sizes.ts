import type { Size } from './fields.js';

/** The size of an image that has been resized to `width`. */
export function atWidth(image: Size, width: number): Size {
  return { width, height: Math.max(1, Math.round((image.height * width) / image.width)) };
}

/** The widest that an image can be inside `box`. */
export function widthInside(image: Size, box: Size): number {
  return Math.max(1, Math.min(box.width, Math.floor((box.height * image.width) / image.height)));
}

/** The largest size of a caret. A caret blinks for ever, which is not a change worth waiting for or reporting. */
const CARET = { width: 2, height: 64 };

export function isCaret({ width, height }: { width: number; height: number }): boolean {
  return width <= CARET.width && height <= CARET.height;
}
