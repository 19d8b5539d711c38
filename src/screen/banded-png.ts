/**
 * A PNG of the whole frame, kept as bands of rows that are deflated separately, so that a change costs only the bands
 * that it touches. Each band ends on a byte boundary and is one IDAT chunk. Together they form one ordinary zlib
 * stream.
 */
import { promisify } from 'node:util';
import { constants, crc32, deflateRaw, deflateSync } from 'node:zlib';
import { KiB } from '../base/units.js';
import type { Rectangle, Size } from '../protocol/fields.js';
import type { Encoded } from './encoder.js';
import type { ShadowFrame } from './shadow-frame.js';

/** With fewer rows, setting up the compressor takes a noticeable share of the time. */
const BAND_ROWS = 32;

/** On text, level 2 is as fast as level 1, and smaller. */
const DEFLATE = { level: 2, finishFlush: constants.Z_SYNC_FLUSH, chunkSize: 32 * KiB };

const SIGNATURE = Buffer.from('\x89PNG\r\n\x1a\n', 'latin1');
const EIGHT_BIT_RGB = Buffer.of(8, 2, 0, 0, 0);
const ZLIB_HEADER = Buffer.of(0x78, 0x01);
const EMPTY_LAST_BLOCK = Buffer.of(0x03, 0x00);
const ADLER_MODULUS = 65_521;

interface Band {
  chunk: Buffer;
  /** The length and the Adler-32 of what was deflated. */
  length: number;
  checksum: number;
}

export class BandedPng {
  readonly #frame: ShadowFrame;
  readonly #size: Size;
  readonly #bands: (Promise<Band> | undefined)[];

  constructor(frame: ShadowFrame, size: Size) {
    this.#frame = frame;
    this.#size = size;
    this.#bands = Array.from({ length: Math.ceil(size.height / BAND_ROWS) });
  }

  invalidate({ y, height }: Rectangle): void {
    this.#bands.fill(undefined, Math.floor(y / BAND_ROWS), Math.ceil((y + height) / BAND_ROWS));
  }

  /** Encodes the frame as it is at this moment. */
  async encode(): Promise<Encoded> {
    const { width, height } = this.#size;
    const deflate = sharingRepeats();
    const bands = await Promise.all(this.#bands.map((known, index) => known ?? this.#begin(index, deflate)));
    const bytes = Buffer.concat([
      SIGNATURE,
      chunkOf('IHDR', word(width), word(height), EIGHT_BIT_RGB),
      chunkOf('IDAT', ZLIB_HEADER),
      ...bands.map(({ chunk }) => chunk),
      chunkOf('IDAT', EMPTY_LAST_BLOCK, word(checksumOf(bands))),
      chunkOf('IEND'),
    ]);
    return { bytes, width, height };
  }

  #begin(index: number, deflate: typeof deflateBand): Promise<Band> {
    const y = index * BAND_ROWS;
    const band = deflate(this.#frame.scanlines(y, Math.min(BAND_ROWS, this.#size.height - y)));
    this.#bands[index] = band;
    band.catch(() => this.#bands.fill(undefined, index, index + 1));
    return band;
  }
}

/** As `deflateBand`. In an empty part of a screen each band equals the one before, and is not deflated again. */
function sharingRepeats(): typeof deflateBand {
  let last: { scanlines: Buffer; band: Promise<Band> } | undefined;
  return (scanlines) => {
    if (!last?.scanlines.equals(scanlines)) last = { scanlines, band: deflateBand(scanlines) };
    return last.band;
  };
}

async function deflateBand(scanlines: Buffer): Promise<Band> {
  const deflated = promisify(deflateRaw)(scanlines, DEFLATE);
  // Node has no Adler-32 function, but an uncompressed zlib stream ends with the Adler-32 of its input.
  const stored = deflateSync(scanlines, { level: 0, memLevel: 1, chunkSize: scanlines.length + 4 * KiB });
  const checksum = stored.readUInt32BE(stored.length - 4);
  return { chunk: chunkOf('IDAT', await deflated), length: scanlines.length, checksum };
}

/**
 * Combines the bands' checksums. Adler-32 has two parts: 1 plus the sum of the bytes, and the sum of those running
 * sums. Each band's sum began at 1 instead of at the `sum` so far, which `carried` corrects.
 */
function checksumOf(bands: Band[]): number {
  let [sum, sums] = [1, 0];
  for (const { checksum, length } of bands) {
    const carried = sum - 1 + ADLER_MODULUS;
    sums = (sums + (checksum >>> 16) + carried * length) % ADLER_MODULUS;
    sum = (carried + (checksum & 0xffff)) % ADLER_MODULUS;
  }
  return sums * 0x10000 + sum;
}

function chunkOf(type: string, ...parts: Buffer[]): Buffer {
  const chunk = Buffer.concat([word(0), Buffer.from(type), ...parts, word(0)]);
  chunk.writeUInt32BE(chunk.length - 12);
  chunk.writeUInt32BE(crc32(chunk.subarray(4, -4)), chunk.length - 4);
  return chunk;
}

function word(value: number): Buffer {
  const bytes = Buffer.allocUnsafe(4);
  bytes.writeUInt32BE(value);
  return bytes;
}
