/** Seeded RGB pixels with both long runs and single ones. */
export function noise(width, height, seed) {
  const pixels = Buffer.alloc(width * height * 3);
  let state = seed;
  let colour = 0;
  for (let index = 0; index < width * height; index++) {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    if (index === 0 || index % 97 < 50) colour = state >>> 8;
    pixels.writeUIntBE(colour, index * 3, 3);
  }
  return pixels;
}
