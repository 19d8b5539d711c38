import type { Target } from '../../protocol/revision.js';
import { targetOf } from '../../wire/calls.js';
import type { XConnection } from './connection.js';
import { focusOf } from './windows.js';

const WINDOW_EVENTS = ['CreateNotify', 'DestroyNotify', 'MapNotify', 'UnmapNotify'];

/** Finds the target in one round trip, for as long as the same window has the focus and no window comes or goes. */
export class Targets {
  readonly #x: XConnection;
  #known?: { focus: number; target: Promise<Target | undefined> };

  constructor(x: XConnection) {
    this.#x = x;
    // Window ids are used again, by other programs.
    x.onEvent(({ name }) => {
      if (WINDOW_EVENTS.includes(name)) this.#known = undefined;
    });
  }

  async current(): Promise<Target | undefined> {
    const focus = await this.#x.focus();
    if (this.#known?.focus !== focus)
      this.#known = { focus, target: focusOf(this.#x).then((found) => targetOf({ focus: found })) };
    const target = await this.#known.target;
    // The window manager may still be taking the window on.
    if (!target) this.#known = undefined;
    return target;
  }
}
