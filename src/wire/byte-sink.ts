/** Gathers chunks by copying. Keeping the chunks themselves would cost far more than their bytes when they are tiny. */
export class ByteSink {
  #buffer: Buffer;
  length = 0;

  constructor(expectedBytes = 0) {
    this.#buffer = Buffer.alloc(expectedBytes);
  }

  append(chunk: Uint8Array): void {
    const length = this.length + chunk.length;
    if (length > this.#buffer.length) {
      this.#buffer = Buffer.concat([this.#buffer.subarray(0, this.length)], Math.max(length, this.length * 2));
    }
    this.#buffer.set(chunk, this.length);
    this.length = length;
  }

  /** All that was appended since the last take. */
  take(): Uint8Array {
    const bytes = this.#buffer.subarray(0, this.length);
    this.#buffer = Buffer.alloc(0);
    this.length = 0;
    return bytes;
  }
}
