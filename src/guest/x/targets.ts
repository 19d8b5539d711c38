import type { Target } from '../../protocol/revision.js';
import { targetOf } from '../../wire/calls.js';
import type { XConnection } from './connection.js';
import { focusOf, frameOf, pidOf } from './windows.js';

const WINDOW_EVENTS = ['CreateNotify', 'DestroyNotify', 'MapNotify', 'UnmapNotify'];

interface Framed {
  target?: Target;
  /** The child of the root window that holds the focus. */
  frame?: number;
  /** The process of the very window that has the focus. */
  pid?: number;
}

/** Finds the target, and caches it until the focus moves or any window comes or goes. A hit costs one round trip. */
export class Targets {
  readonly #x: XConnection;
  #known?: { focus: number; framed: Promise<Framed> };

  constructor(x: XConnection) {
    this.#x = x;
    // X reuses window ids, so the same focus id may now belong to another program.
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
    // A miss is not cached, since the window manager may be about to manage the window.
    if (!framed.target) this.#known = undefined;
    return framed;
  }

  async #find(window: number): Promise<Framed> {
    const x = this.#x;
    const [focus, frame, pid] = await Promise.all([
      focusOf(x),
      frameOf(x, window),
      window > 1 ? pidOf(x, window) : undefined,
    ]);
    return { target: targetOf({ focus }), frame: focus && frame, pid };
  }
}
