import { createHash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { MiB } from '../../base/units.js';
import { type Chunk, chunkOf, encodeChunks } from '../../wire/chunks.js';
import { cutStream } from '../../wire/cutting.js';

/** Enough for the chunks of about 100 GiB of files. A file whose cut has been dropped is read again. */
const CUTS_BYTES_MAX = 16 * MiB;

/** The encoded chunks of the large files that were hashed lately, by each file's hash. */
export const cuts = new LRUCache<string, Buffer>({
  maxSize: CUTS_BYTES_MAX,
  sizeCalculation: ({ length }) => length + 1,
});

/** Hashes a large file and cuts it in one pass, so that its hash and its chunks are always of the same bytes. */
export async function hashAndCut(bytes: AsyncIterable<Uint8Array>, signal: AbortSignal): Promise<Chunk> {
  const [whole, chunks] = [createHash('sha256'), [] as Chunk[]];
  let size = 0;
  for await (const chunk of cutStream(bytes)) {
    signal.throwIfAborted();
    whole.update(chunk);
    size += chunk.length;
    chunks.push(chunkOf(chunk));
  }
  const hash = whole.digest('hex');
  cuts.set(hash, encodeChunks(chunks));
  return { hash, size };
}
