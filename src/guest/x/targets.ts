import type { Target } from '../../protocol/revision.js';
import { targetOf } from '../../wire/calls.js';
import type { XConnection } from './connection.js';
import { focusOf, frameOf } from './windows.js';

const WINDOW_EVENTS = ['CreateNotify', 'DestroyNotify', 'MapNotify', 'UnmapNotify'];

interface Framed {
  target?: Target;
  /** The child of the root window that holds the focus. */
  frame?: number;
}

/** Finds the target in one round trip, for as long as the same window has the focus and no window comes or goes. */
export class Targets {
  readonly #x: XConnection;
  #known?: { focus: number; framed: Promise<Framed> };

  constructor(x: XConnection) {
    this.#x = x;
    // Window ids are used again, by other programs.
    x.onEvent(({ name }) => {
      if (WINDOW_EVENTS.includes(name)) this.#known = undefined;
    });
  }

  async current(): Promise<Target | undefined> {
    return (await this.framed()).target;
  }

  async framed(): Promise<Framed> {
    const focus = await this.#x.focus();
    if (this.#known?.focus !== focus) this.#known = { focus, framed: this.#find(focus) };
    const framed = await this.#known.framed;
    // The window manager may still be taking the window on.
    if (!framed.target) this.#known = undefined;
    return framed;
  }

  async #find(window: number): Promise<Framed> {
    const [focus, frame] = await Promise.all([focusOf(this.#x), frameOf(this.#x, window)]);
    return { target: targetOf({ focus }), frame: focus && frame };
  }
}
