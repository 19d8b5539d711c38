import { buffer } from 'node:stream/consumers';
import type { Address } from '../wire/chunks.js';
import { decodeListing, type TreeEntry } from '../wire/trees.js';
import { inBatches, sizeOf } from './batches.js';
import type { ContentReader } from './reader.js';

/** Yields each directory with its entries. The listings are read in batches, and in no fixed order. */
export async function* readListings<Directory extends Address>(
  reader: ContentReader,
  directories: Directory[],
): AsyncGenerator<[Directory, TreeEntry[]][]> {
  for (const batch of inBatches(directories, { sizeOf })) {
    const bytes = await buffer(reader.batch(batch));
    let end = 0;
    yield batch.map((directory) => {
      end += directory.size;
      return [directory, decodeListing(bytes.subarray(end - directory.size, end))];
    });
  }
}
