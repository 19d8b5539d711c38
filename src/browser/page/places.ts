/** Whether an element is in view, given the boxes that scroll or clip it. */
import type { Place } from '../../snapshots/nodes.js';
import type { Box } from '../page-commands.js';

/** The part of the viewport in which an element's descendants can be seen, by how they are positioned. */
export interface Clips {
  flowing: Box;
  absolute: Box;
  fixed: Box;
  /** Flowing descendants are all there, and need no measuring. Measuring would lay out what the page has put off. */
  settled?: Place;
}

export function viewportClips(view?: Box): Clips {
  const whole = { left: 0, top: 0, right: innerWidth, bottom: innerHeight };
  const box = view ? intersection(whole, view) : whole;
  return { flowing: box, absolute: box, fixed: box };
}

export function intersection(a: Box, b: Box): Box {
  const [left, top] = [Math.max(a.left, b.left), Math.max(a.top, b.top)];
  return { left, top, right: Math.min(a.right, b.right), bottom: Math.min(a.bottom, b.bottom) };
}

export function placeOf(box: Box, clip: Box): Place | undefined {
  if (box.top >= clip.bottom || box.left >= clip.right) return 'below';
  return box.bottom < clip.top + 1 || box.right < clip.left + 1 ? 'above' : undefined;
}

export interface Placed {
  place?: Place;
  /** Undefined if it was not measured. */
  box?: DOMRect;
  inner: Clips;
  /** It is folded to nothing, as a closed drawer is. */
  isFolded: boolean;
  scrolls: boolean;
}

export function measure(element: Element, style: CSSStyleDeclaration, clips: Clips): Placed {
  const { position, display } = style;
  const isFlowing = position !== 'fixed' && position !== 'absolute';
  const isRoot = element === document.documentElement || (element === document.body && hasRootScrollbars());
  const doesClip = !isRoot && display !== 'inline' && style.overflow !== 'visible';
  if (display === 'contents') return { place: clips.settled, inner: clips, isFolded: false, scrolls: false };
  if (clips.settled && position !== 'fixed') {
    const isFolded = doesClip && [style.maxHeight, style.maxWidth].includes('0px');
    return { place: clips.settled, inner: clips, isFolded, scrolls: false };
  }
  const outer = isFlowing ? clips.flowing : clips[position];
  const box = element.getBoundingClientRect();
  const place = placeOf(box, outer);
  const flowing = doesClip ? intersection(outer, box) : outer;
  return {
    place,
    box,
    inner: {
      flowing,
      absolute: position === 'static' ? clips.absolute : flowing,
      fixed: clips.fixed,
      settled: style.contentVisibility === 'auto' ? place : undefined,
    },
    isFolded: doesClip && (box.width === 0 || box.height === 0) && !hasEscapee(element),
    scrolls: doesClip && /auto|scroll/.test(style.overflow) && overflows(element),
  };
}

/** The body's `overflow` then goes to the viewport. */
function hasRootScrollbars(): boolean {
  return getComputedStyle(document.documentElement).overflow === 'visible';
}

function overflows({ scrollHeight, clientHeight, scrollWidth, clientWidth }: Element): boolean {
  return scrollHeight > clientHeight + 1 || scrollWidth > clientWidth + 1;
}

/** Popups often live in a box without a size, from which their position frees them. */
function hasEscapee(element: Element): boolean {
  const free = getComputedStyle(element).position === 'static' ? /fixed|absolute/ : /fixed/;
  return [...element.querySelectorAll(':scope > *, :scope > * > *')].some((child) =>
    free.test(getComputedStyle(child).position),
  );
}
