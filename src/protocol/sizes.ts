import type { Size } from './fields.js';

/** The size of an image that has been resized to `width`. */
export function atWidth(image: Size, width: number): Size {
  return { width, height: Math.max(1, Math.round((image.height * width) / image.width)) };
}

/** The widest that an image can be inside `box`. */
export function widthInside(image: Size, box: Size): number {
  return Math.max(1, Math.min(box.width, Math.floor((box.height * image.width) / image.height)));
}
