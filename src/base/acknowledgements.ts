/** Long enough for an answer to overtake the acknowledgement, and too short to hold up a sender. */
const WAIT_MS = 4;

/**
 * Acknowledges messages a little later. Sent at once, an acknowledgement would wake the peer just while the message itself
 * is passed on, and so delay a key's echo.
 */
export class Acknowledgements {
  readonly #send: () => void;
  readonly #owedMax: number;
  #owed = 0;
  #timer?: ReturnType<typeof setTimeout>;

  /** The peer stops sending at `window` unacknowledged messages, so fewer than half as many are ever held back. */
  constructor(window: number, send: () => void) {
    this.#send = send;
    this.#owedMax = window / 2;
  }

  add(): void {
    if (++this.#owed >= this.#owedMax) this.#flush();
    else this.#timer ??= setTimeout(() => this.#flush(), WAIT_MS);
  }

  #flush(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    for (; this.#owed > 0; this.#owed--) this.#send();
  }
}
