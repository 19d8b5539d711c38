/**
 * LibreOffice acts on Tab, an arrow or a shortcut only once it has no more input to read, but on a letter at once. So
 * without a pause, letters overtake the keys before them, and land in the wrong cell.
 */
import type { XConnection } from '../x/connection.js';
import { isFunctionKey } from '../x/constants.js';
import { focusOf } from '../x/windows.js';
import { caughtUp, untilIdle } from './reader.js';

const DEFERRING_APPS = /^(libreoffice|soffice)/i;

export class DeferredKeys {
  readonly #x: XConnection;
  #isPending = false;
  /** The last focus that was asked about, with its process if that defers keys. */
  #known?: { focus: number; pid?: number };

  constructor(x: XConnection) {
    this.#x = x;
  }

  /** For a chord, or a piece of text, that has just been sent. */
  note(keysyms: number[]): void {
    this.#isPending ||= keysyms.some(isFunctionKey);
  }

  async awaitDone(signal: AbortSignal): Promise<void> {
    if (!this.#isPending) return;
    this.#isPending = false;
    const focus = await this.#x.focus();
    if (this.#known?.focus !== focus) {
      const { app = '', pid } = (await focusOf(this.#x))?.window ?? {};
      this.#known = { focus, pid: DEFERRING_APPS.test(app) ? pid : undefined };
    }
    const { pid } = this.#known;
    if (pid && (await caughtUp(this.#x, focus, signal)) === 'read') await untilIdle(this.#x, pid, signal);
  }
}
