import { SECOND_MS } from '../base/units.js';
import type { Mirror, View } from './mirror.js';

/** What is drawn later than this after a capture or an action is left until it is asked for. */
const WATCH_MS = 2 * SECOND_MS;

/** So a screen that keeps changing costs at most this many images that nobody takes. */
const IMAGES_PER_CAPTURE_MAX = 2;

/** Has a Bot's next capture ready: whenever drawing pauses soon after its capture or its action, that image is made again. */
export class Foresight {
  readonly #mirror: Mirror;
  #view?: View;
  #imagesLeft = 0;
  #until = 0;
  #isWatching = false;

  constructor(mirror: Mirror) {
    this.#mirror = mirror;
  }

  noteCapture(view: View): void {
    this.#view = view;
    this.#imagesLeft = IMAGES_PER_CAPTURE_MAX;
    this.noteAction();
  }

  noteAction(): void {
    this.#until = performance.now() + WATCH_MS;
    if (this.#isWatching || this.#imagesLeft === 0) return;
    this.#isWatching = true;
    // The call itself goes first. Whatever fails here fails again for the capture, which reports it.
    setTimeout(
      () =>
        this.#watch()
          .catch(() => {})
          .finally(() => {
            this.#isWatching = false;
          }),
      1,
    );
  }

  async #watch(): Promise<void> {
    // A call to a paused guest would wake it.
    const { link } = this.#mirror.desktop;
    while (this.#view && this.#imagesLeft > 0 && performance.now() < this.#until && !link.isResting) {
      const until = this.#until;
      const isDrawn = await this.#mirror.untilRested(Math.ceil(until - performance.now()));
      if (!isDrawn && until === this.#until) return;
      if (!isDrawn || link.isResting) continue;
      this.#imagesLeft--;
      await this.#mirror.refresh();
      await this.#mirror.encode(this.#view);
    }
  }
}
