/**
 * Cuts bytes into chunks at places that depend only on the bytes just before them. So an edit changes the chunks around
 * it, and no others. The guest and the daemon must cut alike, and a change here makes every large file be stored anew.
 */
import { createHash } from 'node:crypto';
import { KiB, MiB } from '../base/units.js';

/** Content up to this size is never cut. */
export const UNCUT_BYTES_MAX = 256 * KiB;

export const CHUNK_BYTES_MIN = 64 * KiB;
export const CHUNK_BYTES_MAX = MiB;

/** Past the minimum, a chunk ends where this many bits of the rolling hash are zero: after 256 KiB more, on average. */
const BOUNDARY_BITS = 18;

/** The gear hash: each byte shifts the hash and adds its own random number, so only the last 32 bytes count. */
const GEAR = Int32Array.from({ length: 256 }, (_, byte) =>
  createHash('sha256').update(Uint8Array.of(byte)).digest().readInt32BE(),
);

/** The length of the chunk that `bytes` begin with. They must be all that is left, or at least `CHUNK_BYTES_MAX`. */
function lengthOfChunk(bytes: Uint8Array): number {
  const end = Math.min(bytes.length, CHUNK_BYTES_MAX);
  for (let at = CHUNK_BYTES_MIN, hash = 0; at < end; at++) {
    hash = ((hash << 1) + (GEAR[bytes[at] as number] as number)) | 0;
    if (hash >>> (32 - BOUNDARY_BITS) === 0) return at + 1;
  }
  return end;
}

function* cutRest(bytes: Uint8Array): Generator<Uint8Array> {
  for (let at = 0; at < bytes.length; ) {
    const chunk = bytes.subarray(at, at + lengthOfChunk(bytes.subarray(at)));
    at += chunk.length;
    yield chunk;
  }
}

export function cutBytes(bytes: Uint8Array): Uint8Array[] {
  return bytes.length > 0 && bytes.length <= UNCUT_BYTES_MAX ? [bytes] : [...cutRest(bytes)];
}

/** Gives the same chunks as `cutBytes`. The buffer is reused, so each chunk is valid only until the next is requested. */
export async function* cutStream(source: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  const buffer = Buffer.allocUnsafe(2 * CHUNK_BYTES_MAX);
  let [filled, hasCut] = [0, false];
  for await (let piece of source) {
    while (piece.length > 0) {
      const taken = piece.subarray(0, buffer.length - filled);
      buffer.set(taken, filled);
      filled += taken.length;
      piece = piece.subarray(taken.length);
      if (filled < buffer.length) break;
      let start = 0;
      while (filled - start >= CHUNK_BYTES_MAX) {
        const length = lengthOfChunk(buffer.subarray(start));
        yield buffer.subarray(start, start + length);
        start += length;
      }
      buffer.copyWithin(0, start);
      [filled, hasCut] = [filled - start, true];
    }
  }
  yield* (hasCut ? cutRest : cutBytes)(buffer.subarray(0, filled));
}
