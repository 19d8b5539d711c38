/**
 * Run-length coding of screen rectangles. Desktops are mostly flat colour, so this removes most of the bytes that would
 * cross the engine at a fraction of deflate's cost, and a decoder's output is bounded by construction.
 *
 * Each run starts with a 16-bit big-endian word: the top bit says "repeat" and the rest is a pixel count. One RGB pixel
 * follows a repeat, and that many follow otherwise. Runs do not cross rows.
 */
import type { Rectangle } from '../protocol/fields.js';

const REPEAT = 0x8000;
const REPEAT_PIXELS_MIN = 3;

/** Encodes a rectangle of `pixels`, which holds 0x00RRGGBB words in rows of `stride`. */
export function encodeRuns(pixels: Int32Array, stride: number, { x, y, width, height }: Rectangle): Buffer {
  // A repeat saves at least the header that it adds to the literal after it, so only one header a row is extra.
  const out = Buffer.allocUnsafe((width * 3 + 2) * height);
  let size = 0;
  const put = (flag: number, count: number, from: number, to: number) => {
    out[size++] = (flag | count) >> 8;
    out[size++] = count;
    for (let index = from; index < to; index++) {
      const pixel = pixels[index] as number;
      out[size++] = pixel >> 16;
      out[size++] = pixel >> 8;
      out[size++] = pixel;
    }
  };
  for (let row = y; row < y + height; row++) {
    let literal = row * stride + x;
    const end = literal + width;
    for (let start = literal; start < end; ) {
      const pixel = pixels[start];
      let next = start + 1;
      while (next < end && pixels[next] === pixel) next++;
      if (next - start >= REPEAT_PIXELS_MIN) {
        if (literal < start) put(0, start - literal, literal, start);
        put(REPEAT, next - start, start, start + 1);
        literal = next;
      }
      start = next;
    }
    if (literal < end) put(0, end - literal, literal, end);
  }
  return out.subarray(0, size);
}

/** Decodes exactly `pixelCount` RGB pixels, or throws. */
export function decodeRuns(runs: Uint8Array, pixelCount: number): Buffer {
  const out = Buffer.allocUnsafe(pixelCount * 3);
  let size = 0;
  for (let at = 0; at < runs.length; ) {
    const word = ((runs[at++] as number) << 8) | (runs[at++] as number);
    const end = size + (word & ~REPEAT) * 3;
    const next = at + (word & REPEAT ? 3 : end - size);
    if (end > out.length || next > runs.length) throw new Error('A run of pixels is out of bounds.');
    if (word & REPEAT) {
      const red = runs[at] as number;
      const green = runs[at + 1] as number;
      const blue = runs[at + 2] as number;
      // Long grey runs are most of a page, and a native fill beats the loop there.
      if (end - size > 96 && red === green && green === blue) {
        out.fill(red, size, end);
        size = end;
      }
      while (size < end) {
        out[size++] = red;
        out[size++] = green;
        out[size++] = blue;
      }
      at = next;
    } else {
      while (at < next) out[size++] = runs[at++] as number;
    }
  }
  if (size !== out.length) throw new Error('The runs do not fill their rectangle.');
  return out;
}
