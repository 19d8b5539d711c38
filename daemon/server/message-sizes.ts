import { MESSAGE_BYTES_MAX } from '../../src/protocol/limits.js';

const HEADER_BYTES_MAX = 14;

/** Enough for a request's id. */
export const BEGINNING_BYTES = 128;

const [IS_FINAL, IS_CONTROL, IS_MASKED, LENGTH] = [0x80, 0x08, 0x80, 0x7f];

/** A 7-bit length of 126 or 127 in a frame's header means that the real length follows, in this many bytes. */
const LONG_LENGTH_BYTES: Record<number, number> = { 126: 2, 127: 8 };

/** Parses one WebSocket's frame headers, since `ws` reveals a message's size only after buffering all of it. */
export class MessageSizes {
  /** The message that is arriving: the total size that its frames have announced, and whether more frames follow. */
  arriving?: { bytes: number; hasMoreFrames: boolean };
  /** The first bytes of that message, if it may be too large, as far as they have come. */
  beginning: number[] = [];
  #isControl = false;
  #mask: number[] = [];
  #payloadRead = 0;
  readonly #header = Buffer.alloc(HEADER_BYTES_MAX);
  #headerFilled = 0;
  #payloadLeft = 0;

  read(bytes: Buffer): void {
    for (let at = 0; at < bytes.length; ) {
      const skipped = Math.min(this.#payloadLeft, bytes.length - at);
      if (!this.#isControl && this.#mayBeLarge) this.#keepBeginning(bytes.subarray(at, at + skipped));
      this.#payloadLeft -= skipped;
      at += skipped;
      if (skipped === 0) this.#readHeader(bytes.readUInt8(at++));
      if (this.#payloadLeft === 0 && !this.arriving?.hasMoreFrames) this.arriving = undefined;
    }
  }

  get #mayBeLarge(): boolean {
    return this.arriving !== undefined && (this.arriving.hasMoreFrames || this.arriving.bytes > MESSAGE_BYTES_MAX);
  }

  #keepBeginning(payload: Buffer): void {
    for (const byte of payload.subarray(0, BEGINNING_BYTES - this.beginning.length))
      this.beginning.push(byte ^ (this.#mask[this.#payloadRead++ % 4] ?? 0));
  }

  #readHeader(byte: number): void {
    this.#header[this.#headerFilled++] = byte;
    const [first = 0, second = 0] = this.#header;
    const longBytes = LONG_LENGTH_BYTES[second & LENGTH] ?? 0;
    if (this.#headerFilled < 2 + longBytes + (second & IS_MASKED ? 4 : 0)) return;
    this.#headerFilled = 0;
    const long = this.#header.subarray(2, 2 + longBytes);
    this.#payloadLeft = longBytes > 0 ? long.reduce((sum, digit) => sum * 256 + digit, 0) : second & LENGTH;
    this.#isControl = (first & IS_CONTROL) !== 0;
    if (this.#isControl) return;
    this.#mask = second & IS_MASKED ? [...this.#header.subarray(2 + longBytes, 6 + longBytes)] : [];
    this.#payloadRead = 0;
    if (!this.arriving) this.beginning = [];
    this.arriving = { bytes: (this.arriving?.bytes ?? 0) + this.#payloadLeft, hasMoreFrames: !(first & IS_FINAL) };
  }
}
