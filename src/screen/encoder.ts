import sharp from 'sharp';
import type { Rectangle } from '../protocol/fields.js';
import type { ImageFormat } from '../protocol/methods/screen.js';
import { atWidth } from '../protocol/sizes.js';
import type { Cursor } from '../wire/calls.js';
import { area } from '../wire/rectangles.js';
import type { Picture } from './shadow-frame.js';

// No image is ever given to sharp twice, so its cache would only hold on to memory.
sharp.cache(false);

/** The fastest level. On a page of text its file is about a sixth larger than scrot's. */
const PNG_LEVEL = 1;

export interface Encoding {
  format: ImageFormat;
  quality: number;
}

export interface Encoded {
  bytes: Uint8Array;
  width: number;
  height: number;
}

export function mediaTypeOf(format: ImageFormat): string {
  return `image/${format}`;
}

const imageOf = ({ pixels, width, height }: Picture) => sharp(pixels, { raw: { width, height, channels: 3 } });

/** Encodes the picture, resized to `width`. A JPEG's Huffman tables are not optimised, which would triple the time. */
export async function encode(picture: Picture, { format, quality }: Encoding, width = picture.width): Promise<Encoded> {
  const { height } = atWidth(picture, width);
  const image = imageOf(picture);
  if (width !== picture.width) image.resize(width, height, { fit: 'fill' });
  if (format === 'png') image.png({ compressionLevel: PNG_LEVEL });
  else if (format === 'jpeg') image.jpeg({ quality, optimiseCoding: false });
  else image.webp({ quality, lossless: quality === 100, effort: 0 });
  return { bytes: await image.toBuffer(), width, height };
}

/** Small text stays legible at this quality. */
const COMPACT_QUALITY = 40;

/** Past this a lossless image has a photograph in it, and a lossy one may be smaller. */
const LOSSLESS_BYTES_PER_PIXEL_MAX = 0.1;

/** A prime, so that the samples do not line up with a pattern. */
const SAMPLE_STEP_PIXELS = 101;

/** Whether most pixels equal the next, as in text and controls but not in photographs. */
function isFlat({ pixels }: Picture): boolean {
  let balance = 0;
  for (let at = 0; at + 6 <= pixels.length; at += 3 * SAMPLE_STEP_PIXELS)
    balance += pixels.readUIntBE(at, 3) === pixels.readUIntBE(at + 3, 3) ? 1 : -1;
  return balance >= 0;
}

/**
 * A small WebP, for keeping. Lossless coding finds repeated glyphs, so a page of text takes a quarter of the bytes of lossy
 * coding. On a photograph it is ten times slower and larger.
 */
export async function encodeCompactly(picture: Picture): Promise<Uint8Array> {
  const exact = isFlat(picture) ? await imageOf(picture).webp({ lossless: true, effort: 1 }).toBuffer() : undefined;
  if (exact && exact.length <= LOSSLESS_BYTES_PER_PIXEL_MAX * area(picture)) return exact;
  const { bytes } = await encode(picture, { format: 'webp', quality: COMPACT_QUALITY });
  return exact && exact.length <= bytes.length ? exact : bytes;
}

/** The pointer as a PNG, whose alpha is not premultiplied. */
export function encodeCursor({ pixels, width, height }: Cursor): Promise<Uint8Array> {
  const rgba = Uint8ClampedArray.from(pixels, (alpha, index) => {
    const [first, channel] = [index - (index % 4), index % 4];
    return channel === 3 ? alpha : ((pixels[first + 2 - channel] ?? 0) * 255) / (pixels[first + 3] || 1);
  });
  return sharp(rgba, { raw: { width, height, channels: 4 } })
    .png()
    .toBuffer();
}

/** Blends the pointer into a picture that shows `region` of the screen. */
export function drawCursor({ pixels }: Picture, region: Rectangle, cursor: Cursor): void {
  const left = cursor.x - region.x;
  const top = cursor.y - region.y;
  for (let y = Math.max(0, top); y < Math.min(region.height, top + cursor.height); y++) {
    for (let x = Math.max(0, left); x < Math.min(region.width, left + cursor.width); x++) {
      const from = ((y - top) * cursor.width + (x - left)) * 4;
      const [blue = 0, green = 0, red = 0, alpha = 0] = cursor.pixels.subarray(from, from + 4);
      for (const [channel, value] of [red, green, blue].entries()) {
        const to = (y * region.width + x) * 3 + channel;
        pixels[to] = Math.min(255, value + Math.round((pixels.readUInt8(to) * (255 - alpha)) / 255));
      }
    }
  }
}
