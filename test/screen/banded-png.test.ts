import { inflateSync } from 'node:zlib';
import fc from 'fast-check';
import sharp from 'sharp';
import { expect, test } from 'vitest';
import { BandedPng } from '../../src/screen/banded-png.js';
import { ShadowFrame } from '../../src/screen/shadow-frame.js';

/** Strict where image libraries are lenient: zlib refuses a wrong checksum. */
function inflated(png) {
  const parts = [];
  for (let at = 8; at < png.length; at += 12 + png.readUInt32BE(at))
    if (png.toString('latin1', at + 4, at + 8) === 'IDAT')
      parts.push(png.subarray(at + 8, at + 8 + png.readUInt32BE(at)));
  return inflateSync(Buffer.concat(parts));
}

const upTo = (max) => fc.integer({ min: 1, max });
const stroke = fc.record({ x: upTo(999), y: upTo(999), width: upTo(120), height: upTo(120), grey: upTo(255) });

test('after any changes the image is the frame, also while an earlier one is still being encoded', async () => {
  const holds = async (size, strokes) => {
    const frame = new ShadowFrame(size);
    const png = new BandedPng(frame, size);
    const taken = strokes.map(({ grey, ...wish }) => {
      const [x, y] = [wish.x % size.width, wish.y % size.height];
      const [width, height] = [Math.min(wish.width, size.width - x), Math.min(wish.height, size.height - y)];
      const count = width * height;
      const update = frame.update();
      update.add({
        x,
        y,
        width,
        height,
        runs: Buffer.from([0x80 | (count >> 8), count & 0xff, grey, 255, 255 - grey]),
      });
      for (const region of update.commit()) png.invalidate(region);
      return [png.encode(), frame.crop({ x: 0, y: 0, ...size }).pixels];
    });
    for (const [encoded, pixels] of taken) {
      const { bytes } = await encoded;
      expect(inflated(bytes).length).toBe(pixels.length + size.height);
      expect((await sharp(bytes).raw().toBuffer()).equals(pixels)).toBe(true);
    }
  };
  const size = fc.record({ width: upTo(900), height: upTo(130) });
  await fc.assert(fc.asyncProperty(size, fc.array(stroke, { minLength: 1, maxLength: 6 }), holds), {
    seed: 1,
    numRuns: 60,
  });
});
