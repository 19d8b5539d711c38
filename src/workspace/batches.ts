import { PACK_BYTES_MAX, SMALL_BYTES_MAX } from '../content/blobs.js';
import { FILE_BATCH_MAX } from '../wire/calls.js';

/**
 * Splits items into batches. With `sizeOf`, each large item gets a batch of its own, and small items are grouped, in
 * their order, into batches that fit in a pack.
 */
export function* inBatches<T>(
  items: Iterable<T>,
  { countMax = FILE_BATCH_MAX, sizeOf = () => 0 }: { countMax?: number; sizeOf?: (item: T) => number } = {},
): Generator<T[]> {
  let batch: T[] = [];
  let bytes = 0;
  for (const item of items) {
    const size = sizeOf(item);
    if (size > SMALL_BYTES_MAX) {
      yield [item];
      continue;
    }
    if (batch.length === countMax || bytes + size > PACK_BYTES_MAX) {
      yield batch;
      [batch, bytes] = [[], 0];
    }
    batch.push(item);
    bytes += size;
  }
  if (batch.length > 0) yield batch;
}
