import { createHash } from 'node:crypto';
import sharp from 'sharp';

export async function decode(bytes) {
  const { data, info } = await sharp(bytes).removeAlpha().raw().toBuffer({ resolveWithObject: true });
  return { pixels: data, width: info.width, height: info.height };
}

/** Large buffers are compared by digest, so that a failure prints briefly. */
export function digest(bytes) {
  return createHash('sha256').update(bytes).digest('hex');
}

export function crop({ pixels, width }, area) {
  const start = (row) => ((area.y + row) * width + area.x) * 3;
  return Buffer.concat(
    Array.from({ length: area.height }, (_, row) => pixels.subarray(start(row), start(row) + area.width * 3)),
  );
}

/** What a viewer would show. */
export class Canvas {
  frames = [];

  async paint(frame) {
    this.width = frame.width;
    const pixels = this.pixels ?? Buffer.alloc(frame.width * frame.height * 3);
    for (const { x, y, width, height, bytes } of frame.rectangles) {
      const patch = (await decode(bytes)).pixels;
      for (let row = 0; row < height; row++) {
        patch.copy(pixels, ((y + row) * frame.width + x) * 3, row * width * 3, (row + 1) * width * 3);
      }
    }
    this.pixels = pixels;
    this.frames.push(frame);
  }

  /** Paints a stream. `ended` resolves to the error that ends it. */
  follow(stream) {
    this.ended = (async () => {
      for await (const frame of stream) await this.paint(frame);
    })().catch((error) => error);
    return this;
  }

  digest(area) {
    return this.pixels && digest(area ? crop(this, area) : this.pixels);
  }
}
