/** What a modal dialog keeps a person from. */
import { elementAt, isShown, isWithin, parentOf } from './rendered.js';

export const MODALS = 'dialog:modal, [aria-modal=true]';

/** Fractions of the viewport's width and height. */
const SAMPLES = [0.03, 0.5, 0.97].flatMap((x) => [0.03, 0.5, 0.97].map((y) => [x, y] as const));

/** Of these dialogs, the one in front, if it does block the page. Many a banner only says that it is modal. */
export function frontModal(dialogs: Element[]): Element | undefined {
  const front = dialogs.filter(isShown).findLast((dialog) => {
    const { left, top, right, bottom } = dialog.getBoundingClientRect();
    const x = (Math.max(left, 0) + Math.min(right, innerWidth)) / 2;
    return isWithin(elementAt(x, (Math.max(top, 0) + Math.min(bottom, innerHeight)) / 2), dialog);
  });
  if (!front || front.matches(':modal')) return front;
  const hits = SAMPLES.map(([x, y]) => elementAt(x * innerWidth, y * innerHeight));
  return hits.every((hit) => isWithin(hit, front) || (hit && isBackdrop(hit))) ? front : undefined;
}

function isBackdrop(element: Element): boolean {
  // With the pointer switched off for the whole body, a click reaches only the root.
  if (element === document.documentElement) return getComputedStyle(document.body).pointerEvents === 'none';
  const { width, height } = element.getBoundingClientRect();
  const covers = width >= 0.95 * innerWidth && height >= 0.95 * innerHeight;
  let positioned: Element | undefined = element;
  while (positioned && !/fixed|absolute/.test(getComputedStyle(positioned).position)) positioned = parentOf(positioned);
  return covers && positioned !== undefined;
}

/** A dialog's own menus and lists are often outside it in the document, but in front of it on the screen. */
export function isBehind(element: Element, modal: Element): boolean {
  if (isWithin(element, modal)) return false;
  const { left, top, width, height } = element.getBoundingClientRect();
  const hit = elementAt(left + width / 2, top + height / 2);
  return !hit || isWithin(hit, modal) || isBackdrop(hit) || !isWithin(hit, element);
}
