import { ByteQueue } from './byte-queue.js';

/** Reads a stream of chunks in lengths of the reader's choosing. Once the stream has ended, reads come up short. */
export class ByteReader {
  /** The bytes that have been read. */
  position = 0;
  readonly #chunks: AsyncIterator<Uint8Array>;
  readonly #queue = new ByteQueue();

  constructor(chunks: AsyncIterable<Uint8Array>) {
    this.#chunks = chunks[Symbol.asyncIterator]();
  }

  /** Copies nothing. */
  async pieces(count: number): Promise<Buffer[]> {
    while (this.#queue.length < count) {
      const { done, value } = await this.#chunks.next();
      if (done) break;
      if (value.length > 0) this.#queue.push(Buffer.from(value.buffer, value.byteOffset, value.length));
    }
    const taken = Math.min(count, this.#queue.length);
    this.position += taken;
    return this.#queue.takePieces(taken);
  }

  async read(count: number): Promise<Buffer> {
    return Buffer.concat(await this.pieces(count));
  }

  async close(): Promise<void> {
    await this.#chunks.return?.();
  }
}
