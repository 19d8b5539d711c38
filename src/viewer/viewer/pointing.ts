/** The mouse, the wheel and fingers. */
import { modifiersOf } from './modifiers.js';
import type { Remote } from './remote.js';

const BUTTONS = ['left', 'middle', 'right', 'back', 'forward'] as const;

/** For one wheel notch: roughly how far Chromium scrolls, and the delta of a wheel event in pixels, lines and pages. */
const NOTCH = { screenPixels: 120, byDeltaMode: [100, 3, 0.2] };

/** A finger that moves less than `TAP_SLOP_PIXELS` is tapping. One that rests for `PRESS_MS` is a long press. */
const TAP_SLOP_PIXELS = 10;
const PRESS_MS = 450;

export const hasMouse = () => matchMedia('(pointer: fine)').matches;

interface Point {
  x: number;
  y: number;
}

function pointOn(canvas: HTMLCanvasElement, { clientX, clientY }: MouseEvent): Point {
  const box = canvas.getBoundingClientRect();
  const scaled = (offset: number, shown: number, size: number) =>
    Math.max(0, Math.min(size - 1, Math.floor((offset * size) / shown)));
  return {
    x: scaled(clientX - box.left, box.width, canvas.width),
    y: scaled(clientY - box.top, box.height, canvas.height),
  };
}

/** Returns a function that accumulates fractions of notches, and scrolls by whole notches. */
function scroller(remote: Remote): (at: Point, by: Point, modifiers?: string[]) => void {
  const rest = { x: 0, y: 0 };
  return (at, by, modifiers) => {
    const [dx, dy] = [Math.trunc(rest.x + by.x), Math.trunc(rest.y + by.y)];
    Object.assign(rest, { x: rest.x + by.x - dx, y: rest.y + by.y - dy });
    if (dx !== 0 || dy !== 0) remote.act({ type: 'scroll', ...at, dx, dy, modifiers });
  };
}

/** What has to happen before a right click opens a menu. */
interface Menus {
  readonly mayBeUnseen: boolean;
  beforeMenu(): Promise<void>;
}

function openMenu(remote: Remote, menus: Menus, at: Point, modifiers?: string[]): void {
  void menus.beforeMenu().then(() => remote.act({ type: 'click', ...at, button: 'right', modifiers }));
}

export function listenToMouse(canvas: HTMLCanvasElement, remote: Remote, menus: Menus, onPress: () => void): void {
  /** A right press that is sent only at its release, since the browser may then ask the person a question. */
  let heldBack: { at: Point; modifiers: string[] } | undefined;
  const scroll = scroller(remote);
  const pressed = new Map<(typeof BUTTONS)[number], string[]>();
  const release = (button: (typeof BUTTONS)[number]) => {
    remote.act(
      { type: 'mouseUp', button },
      ...(pressed.get(button) ?? []).map((key) => ({ type: 'keyUp' as const, key })),
    );
    pressed.delete(button);
  };
  canvas.addEventListener('mousedown', (event) => {
    const [button, modifiers] = [BUTTONS[event.button], modifiersOf(event)];
    if (!button || !remote.isInControl) return;
    event.preventDefault();
    onPress();
    heldBack = button === 'right' && menus.mayBeUnseen ? { at: pointOn(canvas, event), modifiers } : undefined;
    if (heldBack) return;
    pressed.set(button, modifiers);
    remote.act(
      { type: 'move', ...pointOn(canvas, event) },
      ...modifiers.map((key) => ({ type: 'keyDown' as const, key })),
      { type: 'mouseDown', button },
    );
  });
  // A drag goes on outside of the canvas.
  addEventListener('mousemove', (event) => {
    if (event.target === canvas || pressed.size > 0) remote.act({ type: 'move', ...pointOn(canvas, event) });
  });
  addEventListener('mouseup', (event) => {
    const button = BUTTONS[event.button];
    if (button === 'right' && heldBack) openMenu(remote, menus, heldBack.at, heldBack.modifiers);
    heldBack = undefined;
    if (!button || !pressed.has(button)) return;
    event.preventDefault();
    release(button);
  });
  addEventListener('blur', () => [...pressed.keys()].forEach(release));
  canvas.addEventListener('contextmenu', (event) => remote.isInControl && event.preventDefault());
  canvas.addEventListener(
    'wheel',
    (event) => {
      if (!remote.isInControl) return;
      event.preventDefault();
      const notch = NOTCH.byDeltaMode[event.deltaMode] ?? 1;
      scroll(pointOn(canvas, event), { x: event.deltaX / notch, y: event.deltaY / notch }, modifiersOf(event));
    },
    { passive: false },
  );
}

/**
 * A tap clicks, and a swipe scrolls. A long press right-clicks, or drags if the finger then moves. Two fingers are left
 * to the browser, for zooming.
 */
export function listenToTouch(
  canvas: HTMLCanvasElement,
  remote: Remote,
  menus: Menus,
  onTap: (at: Point) => void,
): void {
  const scroll = scroller(remote);
  let touch: { first: PointerEvent; from: Point; last: Point; gesture?: 'scroll' | 'drag' } | undefined;
  const isPress = (first: PointerEvent, now: PointerEvent) => now.timeStamp - first.timeStamp >= PRESS_MS;
  const end = () => {
    if (touch?.gesture === 'drag') remote.act({ type: 'mouseUp' });
    touch = undefined;
  };
  canvas.addEventListener('pointerdown', (event) => {
    if (event.pointerType !== 'touch' || !remote.isInControl) return;
    end();
    if (event.isPrimary) touch = { first: event, from: pointOn(canvas, event), last: pointOn(canvas, event) };
  });
  canvas.addEventListener('pointermove', (event) => {
    if (touch?.first.pointerId !== event.pointerId) return;
    const { first, from, last } = touch;
    if (!touch.gesture) {
      if (Math.hypot(event.clientX - first.clientX, event.clientY - first.clientY) < TAP_SLOP_PIXELS) return;
      touch.gesture = isPress(first, event) ? 'drag' : 'scroll';
      if (touch.gesture === 'drag') remote.act({ type: 'move', ...from }, { type: 'mouseDown' });
    }
    touch.last = pointOn(canvas, event);
    if (touch.gesture === 'drag') remote.act({ type: 'move', ...touch.last });
    else
      scroll(from, {
        x: (last.x - touch.last.x) / NOTCH.screenPixels,
        y: (last.y - touch.last.y) / NOTCH.screenPixels,
      });
  });
  canvas.addEventListener('pointerup', (event) => {
    if (touch && !touch.gesture) {
      if (isPress(touch.first, event)) openMenu(remote, menus, touch.from);
      else remote.act({ type: 'click', ...touch.from });
      onTap(touch.from);
    }
    end();
  });
  canvas.addEventListener('pointercancel', end);
  // Otherwise the browser would follow a tap with mouse events, and close the on-screen keyboard.
  canvas.addEventListener('touchend', (event) => remote.isInControl && event.cancelable && event.preventDefault());
}
