import { Condition } from '../../src/protocol/async.js';
import { ComputerError } from '../../src/protocol/errors.js';
import { UPLOAD_CHUNK_BYTES_MAX, UPLOAD_WINDOW } from '../../src/protocol/limits.js';

/** The `$/input` of one call, acknowledged as it is taken. */
export class Upload implements AsyncIterable<Uint8Array> {
  readonly #signal: AbortSignal;
  readonly #acknowledge: () => void;
  readonly #changed = new Condition();
  readonly #chunks: Uint8Array[] = [];
  #ended = false;

  constructor(signal: AbortSignal, acknowledge: () => void) {
    this.#signal = signal;
    this.#acknowledge = acknowledge;
  }

  /** Without `bytes`, the end. Throws if the client has sent more than it may. */
  push(bytes: Uint8Array | undefined): void {
    if (!bytes) this.#ended = true;
    else if (bytes.length > UPLOAD_CHUNK_BYTES_MAX || this.#chunks.push(bytes) > UPLOAD_WINDOW) {
      const rule = `${UPLOAD_WINDOW} unacknowledged messages of ${UPLOAD_CHUNK_BYTES_MAX} bytes`;
      throw new ComputerError('limit-exceeded', `An upload may have at most ${rule}.`);
    }
    this.#changed.notify();
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Uint8Array> {
    for (;;) {
      await this.#changed.until(() => this.#ended || this.#chunks.length > 0, this.#signal);
      const chunk = this.#chunks.shift();
      if (!chunk) return;
      this.#acknowledge();
      yield chunk;
    }
  }
}
