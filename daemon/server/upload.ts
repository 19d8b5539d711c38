import { Condition } from '../../src/base/async.js';
import { ComputerError } from '../../src/protocol/errors.js';
import { UPLOAD_CHUNK_BYTES_MAX, UPLOAD_WINDOW } from '../../src/protocol/limits.js';

/** The `$/input` chunks of one call. Each is acknowledged when the handler takes it. */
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

  /**
   * Queues a chunk, or ends the upload if `bytes` is undefined. Resolves when the chunk has left the queue. Throws if
   * the client has exceeded the chunk size or the window.
   */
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

  /** Drops the queued chunks, once the call has ended. */
  discard(): void {
    // Work may outlive its call. If chunks are dropped, that work must not see an end and take the upload for complete.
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
