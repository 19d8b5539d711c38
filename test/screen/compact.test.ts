import { randomBytes } from 'node:crypto';
import sharp from 'sharp';
import { expect, test } from 'vitest';
import { encodeCompactly } from '../../src/screen/encoder.js';

const size = { width: 400, height: 300 };
const pixelsOf = (bytes) => sharp(bytes).removeAlpha().raw().toBuffer();

test('repeated glyphs are kept exactly', async () => {
  const pixels = Buffer.alloc(400 * 300 * 3, Buffer.concat([Buffer.from('a glyph, in grey'), Buffer.alloc(80, 255)]));
  expect((await pixelsOf(await encodeCompactly({ ...size, pixels }))).equals(pixels)).toBe(true);
});

test.for([1, 0.3])('a picture of which %s is noise is kept with loss, in fewer bytes', async (share) => {
  const pixels = Buffer.alloc(400 * 300 * 3, 255);
  const noise = randomBytes(share * pixels.length);
  noise.copy(pixels);
  expect((await encodeCompactly({ ...size, pixels })).length).toBeLessThan(noise.length / 3);
});
