import { Condition } from '../../src/base/async.js';
import { ComputerError } from '../../src/protocol/errors.js';
import { UPLOAD_CHUNK_BYTES_MAX, UPLOAD_WINDOW } from '../../src/protocol/limits.js';

/** The `$/input` of one call, acknowledged as it is taken. */
export class Upload implements AsyncIterable<Uint8Array> {
  readonly #signal: AbortSignal;
  readonly #acknowledge: () => void;
  readonly #changed = new Condition();
  readonly #chunks: { bytes: Uint8Array; onGone(): void }[] = [];
  #ended = false;

  constructor(signal: AbortSignal, acknowledge: () => void) {
    this.#signal = signal;
    this.#acknowledge = acknowledge;
  }

  /** Without `bytes`, the end. Throws if the client has sent more than it may. Resolves when they are no longer held. */
  push(bytes: Uint8Array | undefined): Promise<void> {
    if (bytes && (bytes.length > UPLOAD_CHUNK_BYTES_MAX || this.#chunks.length >= UPLOAD_WINDOW)) {
      const rule = `${UPLOAD_WINDOW} unacknowledged messages of ${UPLOAD_CHUNK_BYTES_MAX} bytes`;
      throw new ComputerError('limit-exceeded', `An upload may have at most ${rule}.`);
    }
    this.#ended ||= !bytes;
    const gone = new Promise<void>((onGone) => (bytes ? this.#chunks.push({ bytes, onGone }) : onGone()));
    this.#changed.notify();
    return gone;
  }

  /** For when its call has ended. */
  discard(): void {
    // Work that goes on without its call must not take what is left for the whole.
    this.#ended &&= this.#chunks.length === 0;
    for (const { onGone } of this.#chunks.splice(0)) onGone();
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Uint8Array> {
    for (;;) {
      await this.#changed.until(() => this.#ended || this.#chunks.length > 0, this.#signal);
      const chunk = this.#chunks.shift();
      if (!chunk) return;
      this.#acknowledge();
      chunk.onGone();
      yield chunk.bytes;
    }
  }
}
