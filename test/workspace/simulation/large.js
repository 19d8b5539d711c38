// Files of several chunks, which share most of them with each other.
import { createHash } from 'node:crypto';
import { cutBytes, UNCUT_BYTES_MAX } from '../../../src/wire/cutting.js';

/** Short chunks, which end where the cutter ends them. So any series of them is cut into the same ones again. */
const CHUNKS = [];
for (let seed = 0; CHUNKS.length < 6; seed++) {
  const noise = createHash('shake256', { outputLength: UNCUT_BYTES_MAX + 1 })
    .update(`${seed}`)
    .digest();
  const [first] = cutBytes(noise);
  if (first.length < 80_000) CHUNKS.push(first);
}

/** Its last chunk is like that of a log: each version of it begins with a shorter one. */
export function largeBytes(random, text) {
  const body = Array.from(
    { length: 4 },
    (_, index) => CHUNKS[random.chance(0.8) ? index : random.below(CHUNKS.length)],
  );
  return Buffer.concat([...body, Buffer.from(`${'line\n'.repeat(random.below(4))}${random.chance(0.5) ? text : ''}`)]);
}
