import type { WindowManager } from '../desktop/window-manager.js';

/** By then the answer to the click has left, and as a rule the next input has not come. */
const ASK_AFTER_MS = 10;

/**
 * After a button press, the server holds pointer events back until the window manager has handled the press. Later input
 * must wait for that, or keys would overtake the click.
 */
export class Presses {
  readonly #windowManager: WindowManager;
  #handled: Promise<unknown> = Promise.resolve();
  #asking?: NodeJS.Timeout;

  constructor(windowManager: WindowManager) {
    this.#windowManager = windowManager;
  }

  note(): void {
    this.#asking ??= setTimeout(() => this.handled(), ASK_AFTER_MS);
  }

  handled(): Promise<unknown> {
    if (this.#asking) this.#handled = this.#windowManager.sync().catch(() => {});
    this.#asking = void clearTimeout(this.#asking);
    return this.#handled;
  }
}
