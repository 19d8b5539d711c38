/** A text file that is to be written back as its owner saved it. */
import { getBOMEncoding, TextDecoder } from '@exodus/bytes/encoding-lite.js';
import { utf16fromStringLoose } from '@exodus/bytes/utf16.js';

export const NOT_TEXT = 'is not UTF-8 text, nor UTF-16 with a byte order mark';

export class TextFile {
  readonly #encoding: string;
  readonly #mark: string;

  /** `start` is the file's first three bytes or more. */
  constructor(start: Uint8Array) {
    const marked = getBOMEncoding(start);
    this.#encoding = marked ?? 'utf-8';
    this.#mark = marked ? '\ufeff' : '';
  }

  get markBytes(): number {
    return this.encodePart(this.#mark).length;
  }

  /** Undefined unless the bytes are text. With `isCut`, a character that the end cuts in two is left out. */
  decodePart(bytes: Uint8Array, isCut = false): string | undefined {
    try {
      const text = new TextDecoder(this.#encoding, { fatal: true, ignoreBOM: true }).decode(bytes, { stream: isCut });
      return text.includes('\0') ? undefined : text;
    } catch {
      return undefined;
    }
  }

  encodePart(text: string): Uint8Array {
    if (this.#encoding === 'utf-8') return new TextEncoder().encode(text);
    return this.#encoding === 'utf-16le'
      ? utf16fromStringLoose(text, 'uint8-le')
      : utf16fromStringLoose(text, 'uint8-be');
  }

  /** The whole file's text, without its byte order mark. */
  decode(bytes: Uint8Array): string | undefined {
    return this.decodePart(bytes.subarray(this.markBytes));
  }

  encode(text: string): Uint8Array {
    return this.encodePart(this.#mark + text);
  }
}
