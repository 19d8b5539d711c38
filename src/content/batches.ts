import { MiB } from '../base/units.js';
import { FILE_BATCH_MAX } from '../wire/calls.js';
import { UNCUT_BYTES_MAX } from '../wire/cutting.js';

/** A batch of small items is held in memory whole. */
const BATCH_BYTES_MAX = 4 * MiB;

/** Batches in transfer at once, for one root or one checkpoint. */
export const TRANSFER_WIDTH = 3;

export const sizeOf = ({ size }: { size: number }) => size;

interface Batching<T> {
  countMax?: number;
  sizeOf?(item: T): number;
  /** By default, true for the size of a file that is cut into chunks. */
  isAlone?(size: number): boolean;
}

/**
 * Splits items into batches. With `sizeOf`, each large item gets a batch of its own, and small items are grouped in
 * their order.
 */
export function* inBatches<T>(
  items: Iterable<T>,
  {
    countMax = FILE_BATCH_MAX,
    sizeOf = () => 0,
    isAlone = (size) => size > UNCUT_BYTES_MAX,
  }: Batching<NoInfer<T>> = {},
): Generator<T[]> {
  let batch: T[] = [];
  let bytes = 0;
  for (const item of items) {
    const size = sizeOf(item);
    if (isAlone(size)) {
      yield [item];
      continue;
    }
    if (batch.length === countMax || bytes + size > BATCH_BYTES_MAX) {
      yield batch;
      [batch, bytes] = [[], 0];
    }
    batch.push(item);
    bytes += size;
  }
  if (batch.length > 0) yield batch;
}
