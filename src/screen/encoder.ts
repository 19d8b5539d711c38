import sharp from 'sharp';
import type { Rectangle } from '../protocol/fields.js';
import type { ImageFormat } from '../protocol/methods/screen.js';
import { atWidth } from '../protocol/sizes.js';
import type { Cursor } from '../wire/calls.js';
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

/** Encodes the picture, resized to `width`. A JPEG's Huffman tables are not optimised, which would triple the time. */
export async function encode(picture: Picture, { format, quality }: Encoding, width = picture.width): Promise<Encoded> {
  const { height } = atWidth(picture, width);
  const image = sharp(picture.pixels, { raw: { width: picture.width, height: picture.height, channels: 3 } });
  if (width !== picture.width) image.resize(width, height, { fit: 'fill' });
  if (format === 'png') image.png({ compressionLevel: PNG_LEVEL });
  else if (format === 'jpeg') image.jpeg({ quality, optimiseCoding: false });
  else image.webp({ quality, lossless: quality === 100, effort: 0 });
  return { bytes: await image.toBuffer(), width, height };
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
