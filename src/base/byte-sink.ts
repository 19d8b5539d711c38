const EMPTY = Buffer.alloc(0);

/** Gathers chunks by copying. Keeping the chunks themselves would cost far more than their bytes when they are tiny. */
export class ByteSink {
  #buffer: Buffer;
  length = 0;

  constructor(expectedBytes = 0) {
    this.#buffer = Buffer.alloc(expectedBytes);
  }

  /**
   * Allocates the final size at once, to avoid copying as the buffer grows. The system commits the memory only as it is
   * filled.
   */
  expect(bytesInAll: number): void {
    if (bytesInAll <= this.#buffer.length) return;
    const filled = this.#buffer.subarray(0, this.length);
    this.#buffer = Buffer.alloc(bytesInAll);
    this.#buffer.set(filled);
  }

  append(chunk: Uint8Array): void {
    const length = this.length + chunk.length;
    if (length > this.#buffer.length) this.expect(Math.max(length, this.length * 2));
    this.#buffer.set(chunk, this.length);
    this.length = length;
  }

  /** All that was appended since the last take. */
  take(): Uint8Array {
    const bytes = this.#buffer.subarray(0, this.length);
    this.#buffer = EMPTY;
    this.length = 0;
    return bytes;
  }
}
