import { onAbort } from '../../base/async.js';
import type { Desktop } from './desktops.js';

/** One `T` for each running desktop, made on first use and dropped when the desktop ends. */
export class PerDesktop<T> {
  readonly #make: (desktop: Desktop) => T;
  readonly #owned = new Map<Desktop, T>();

  constructor(make: (desktop: Desktop) => T) {
    this.#make = make;
  }

  /** For a desktop that has ended, this returns a `T` without keeping it, since the call is going to fail anyway. */
  of(desktop: Desktop): T {
    const known = this.#owned.get(desktop);
    if (known) return known;
    const made = this.#make(desktop);
    this.#owned.set(desktop, made);
    onAbort(desktop.ended, () => this.#owned.delete(desktop));
    return made;
  }
}
