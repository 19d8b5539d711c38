// As much of a VNC client as timing needs. It asks for what noVNC does, Tight with JPEG, and skips the pixels.
import assert from 'node:assert/strict';
import { EventEmitter } from 'node:events';
import { ByteReader } from '../../dist/src/base/byte-reader.js';

const ENCODING = { copy: 1, tight: 7, lastRectangle: -224, jpegQuality6: -26, compression2: -254 };

/** Emits `frame` with the size of each update that has come whole. */
export class Rfb extends EventEmitter {
  #reader;
  #bytes = 0;

  constructor(stream) {
    super();
    this.stream = stream;
    this.#reader = new ByteReader(stream);
  }

  /** Resolves once the first frame has been asked for. */
  async start() {
    this.stream.write(await this.#read(12));
    await this.#read((await this.#read(1))[0]);
    this.stream.write(Buffer.of(1));
    assert.equal((await this.#read(4)).readUInt32BE(), 0, 'x11vnc wants a password');
    this.stream.write(Buffer.of(1));
    const greeting = await this.#read(24);
    await this.#read(greeting.readUInt32BE(20));
    const encodings = Object.values(ENCODING);
    const wish = Buffer.alloc(4 + 4 * encodings.length);
    wish.writeUInt32BE(0x0200_0000 + encodings.length);
    for (const [index, encoding] of encodings.entries()) wish.writeInt32BE(encoding, 4 + 4 * index);
    const ask = (incremental) =>
      this.stream.write(Buffer.concat([Buffer.of(3, incremental, 0, 0, 0, 0), greeting.subarray(0, 4)]));
    this.stream.write(wish);
    ask(0);
    this.#follow(ask).catch((error) => this.stream.destroyed || this.emit('error', error));
    return this;
  }

  press(character) {
    this.stream.write(Buffer.concat([1, 0].map((down) => Buffer.of(4, down, 0, 0, 0, 0, 0, character.charCodeAt(0)))));
  }

  close() {
    this.stream.destroy();
  }

  async #read(length) {
    const bytes = Buffer.from(await this.#reader.read(length));
    assert.equal(bytes.length, length, 'x11vnc has hung up');
    this.#bytes += length;
    return bytes;
  }

  async #follow(ask) {
    for (;;) {
      this.#bytes = 0;
      const head = await this.#read(4);
      assert.equal(head[0], 0, 'x11vnc sent something other than an update');
      for (let left = head.readUInt16BE(2); left > 0; left--) {
        const rectangle = await this.#read(12);
        const encoding = rectangle.readInt32BE(8);
        if (encoding === ENCODING.lastRectangle) break;
        if (encoding === ENCODING.copy) await this.#read(4);
        else await this.#skipTight(rectangle.readUInt16BE(4), rectangle.readUInt16BE(6));
      }
      ask(1);
      this.emit('frame', this.#bytes);
    }
  }

  async #skipTight(width, height) {
    const kind = (await this.#read(1))[0] >> 4;
    if (kind === 8) return this.#read(3);
    let rawBytes = 3 * width * height;
    const hasPalette = kind < 8 && kind & 4 && (await this.#read(1))[0] === 1;
    if (hasPalette) {
      const colours = (await this.#read(1))[0] + 1;
      await this.#read(3 * colours);
      rawBytes = height * (colours === 2 ? Math.ceil(width / 8) : width);
    }
    if (kind < 8 && rawBytes < 12) return this.#read(rawBytes);
    let length = 0;
    for (const shift of [0, 7, 14]) {
      const [byte] = await this.#read(1);
      length += (shift < 14 ? byte & 127 : byte) << shift;
      if (byte < 128) break;
    }
    return this.#read(length);
  }
}
