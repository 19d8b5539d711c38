import type { Rectangle, Size } from '../protocol/fields.js';

/** More rectangles than this are merged into their bounding box: each costs a header, a copy and an encoder run. */
export const RECTANGLES_MAX = 16;

/** Two rectangles are merged if that covers no more than this many needless pixels. */
const WASTE_PIXELS_MAX = 16_384;

export function area({ width, height }: Size): number {
  return width * height;
}

export function union(a: Rectangle, b: Rectangle): Rectangle {
  const x = Math.min(a.x, b.x);
  const y = Math.min(a.y, b.y);
  return {
    x,
    y,
    width: Math.max(a.x + a.width, b.x + b.width) - x,
    height: Math.max(a.y + a.height, b.y + b.height) - y,
  };
}

export function contains(size: { width: number; height: number }, { x, y, width, height }: Rectangle): boolean {
  return x >= 0 && y >= 0 && x + width <= size.width && y + height <= size.height;
}

/** Covers the given rectangles with at most `RECTANGLES_MAX`, whose total area is at most that of the bounding box. */
export function coalesce(rectangles: readonly Rectangle[]): Rectangle[] {
  if (rectangles.length === 0) return [];
  const box = rectangles.reduce(union);
  const merged: Rectangle[] = [];
  for (const next of rectangles) {
    const near = merged.find((kept) => area(union(kept, next)) - area(kept) - area(next) <= WASTE_PIXELS_MAX);
    if (near) Object.assign(near, union(near, next));
    else if (merged.push({ ...next }) > RECTANGLES_MAX) return [box];
  }
  return merged.reduce((sum, kept) => sum + area(kept), 0) > area(box) ? [box] : merged;
}

/** The largest size of a caret. A caret blinks for ever, which is not a change worth waiting for or reporting. */
const CARET = { width: 2, height: 64 };

export function isCaret({ width, height }: { width: number; height: number }): boolean {
  return width <= CARET.width && height <= CARET.height;
}
