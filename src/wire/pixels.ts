/**
 * Run-length coding of screen rectangles. Desktops are mostly flat colour, so this removes most of the bytes that would
 * cross the engine at a fraction of deflate's cost, and a decoder's output is bounded by construction.
 *
 * Each run starts with a 16-bit big-endian word: the top bit says "repeat" and the rest is a pixel count. One RGB pixel
 * follows a repeat, and that many follow otherwise. Runs do not cross rows.
 */
import type { Rectangle } from '../protocol/fields.js';

const REPEAT = 0x8000;

/** A 3-byte pixel is written as 4 bytes, and the next write covers the extra byte. The last pixel needs this slack. */
const SLACK_BYTES = 4;

function viewOf(bytes: Uint8Array): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
}

/** Encodes a rectangle of `pixels`, which holds 0x00RRGGBB words in rows of `stride`. */
export function encodeRuns(pixels: Int32Array, stride: number, { x, y, width, height }: Rectangle): Buffer {
  // The worst case is one header for each row, since a repeat saves more than the header of the literal run after it.
  const out = Buffer.allocUnsafe((width * 3 + 2) * height + SLACK_BYTES);
  const view = viewOf(out);
  let size = 0;
  for (let row = y; row < y + height; row++) size = encodeRow(pixels, row * stride + x, width, view, size);
  return out.subarray(0, size);
}

function encodeRow(pixels: Int32Array, start: number, width: number, out: DataView, offset: number): number {
  const end = start + width;
  let size = offset;
  for (let at = start; at < end; ) {
    const header = size;
    const first = at;
    size += 2;
    for (; at < end && !repeatsAt(pixels, at, end); at++, size += 3) out.setInt32(size, (pixels[at] as number) << 8);
    if (at > first) {
      out.setUint16(header, at - first);
      continue;
    }
    const pixel = pixels[at] as number;
    while (at < end && pixels[at] === pixel) at++;
    out.setUint16(header, REPEAT | (at - first));
    out.setInt32(size, pixel << 8);
    size += 3;
  }
  return size;
}

/** Whether four equal pixels begin here. Testing them in one expression avoids most branch mispredictions. */
function repeatsAt(pixels: Int32Array, at: number, end: number): boolean {
  if (at + 3 >= end) return false;
  const pixel = pixels[at] as number;
  return (
    ((pixel ^ (pixels[at + 1] as number)) |
      (pixel ^ (pixels[at + 2] as number)) |
      (pixel ^ (pixels[at + 3] as number))) ===
    0
  );
}

/** Decodes exactly `pixelCount` RGB pixels, or throws. */
export function decodeRuns(runs: Uint8Array, pixelCount: number): Buffer {
  const total = pixelCount * 3;
  const out = Buffer.allocUnsafe(total + SLACK_BYTES);
  const [from, to] = [viewOf(runs), viewOf(out)];
  let size = 0;
  for (let at = 0; at < runs.length; ) {
    const word = from.getUint16(at);
    const end = size + (word & ~REPEAT) * 3;
    if (end > total) throw new RangeError('A run of pixels is out of bounds.');
    // Each pixel is read with the byte before it, so that a read never passes the end of the runs.
    if (word & REPEAT) {
      const pixel = from.getInt32(at + 1) << 8;
      for (; size < end; size += 3) to.setInt32(size, pixel);
      at += 5;
    } else {
      for (at += 2; size < end; size += 3, at += 3) to.setInt32(size, from.getInt32(at - 1) << 8);
    }
  }
  if (size !== total) throw new RangeError('The runs do not fill their rectangle.');
  return out.subarray(0, total);
}
