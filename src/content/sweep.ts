import { KiB } from '../base/units.js';
import { sizeOfAll } from '../wire/chunks.js';
import { inBatches, sizeOf } from './batches.js';
import { type Blob, type Place, placesIn } from './blob.js';
import type { ChunkIndex } from './chunk-index.js';
import type { Writer } from './journal.js';
import { Reach, type Reference } from './reach.js';
import type { ContentReader } from './reader.js';
import { BLOB_BYTES, type Upload } from './upload.js';

/** Blobs are rewritten and deleted in rounds of about this much, which is all the free space that a sweep needs. */
const ROUND_BYTES = 16 * BLOB_BYTES;

/** Each saved file makes a blob. Small blobs are merged once there are this many, so that a restore needs few requests. */
const SMALL_BLOBS_MAX = 64;
const SMALL_BLOB_BYTES = 256 * KiB;

/** The journals that refer to a User's contents. */
export interface Referrers {
  /** Reads them all. It fails if one is damaged, since any chunk might belong to that one. */
  refresh(): Promise<void>;
  references(): Iterable<Reference>;
  /** Appends an empty entry to each. */
  fence(writer: Writer): Promise<void>;
}

interface SweepOptions {
  index: ChunkIndex;
  reader: ContentReader;
  referrers: Referrers;
  writer: Writer;
  /** It grows during the sweep. */
  spared: ReadonlySet<string>;
  held(): Reference[];
  newUpload(): Upload;
}

/** One search for the chunks that nothing needs, and their deletion. Uploads go on meanwhile. */
export class Sweep {
  readonly #options: SweepOptions;
  readonly #live: Reach;
  /** The chunks that this sweep has copied to new blobs. */
  readonly #moved = new Set<string>();

  constructor(options: SweepOptions) {
    this.#options = options;
    this.#live = new Reach(options.reader);
  }

  /** Resolves to the number of blobs that were deleted. */
  async run(): Promise<number> {
    const { index, referrers, writer } = this.#options;
    await index.refresh();
    const blobs = [...index.blobs.values()];
    await referrers.refresh();
    await this.#mark();
    let deleted = 0;
    if (this.#victimsAmong(blobs).length > 0) {
      // An entry that refers to an unmarked chunk may still be in flight, from an abandoned write or a displaced owner.
      // Either it has landed by now, or the empty entry takes the number that it needs.
      await referrers.fence(writer);
      await this.#mark();
      for (const round of this.#roundsOf(this.#victimsAmong(blobs))) deleted += await this.#replace(round);
    }
    await index.tidy({ reindex: deleted > 0 });
    return deleted;
  }

  #mark(): Promise<void> {
    return this.#live.add([...this.#options.held(), ...this.#options.referrers.references()]);
  }

  #liveIn(blob: Blob): Place[] {
    return placesIn(blob).filter(({ hash }) => this.#live.chunks.has(hash));
  }

  /** The blobs that hold anything besides the only copies of live chunks, and the small ones if there are many. */
  #victimsAmong(blobs: Blob[]): Blob[] {
    const { index, spared } = this.#options;
    const isNeeded = ({ hash }: Place) => this.#live.chunks.has(hash) && index.placesOf(hash).length === 1;
    const free = blobs.filter(({ key }) => !spared.has(key));
    const small = new Set(free.filter((blob) => sizeOfAll(placesIn(blob)) < SMALL_BLOB_BYTES));
    return free.filter(
      (blob) =>
        index.isCondemned(blob) ||
        !placesIn(blob).every(isNeeded) ||
        (small.size >= SMALL_BLOBS_MAX && small.has(blob)),
    );
  }

  /** The blobs with nothing to copy go first, and alone, so that even a full disk gets their space. */
  *#roundsOf(victims: Blob[]): Generator<Blob[]> {
    const weighed = victims.map((blob) => ({ blob, size: sizeOfAll(this.#liveIn(blob)) }));
    yield weighed.flatMap(({ blob, size }) => (size === 0 ? blob : []));
    let [round, bytes] = [[] as Blob[], 0];
    for (const { blob, size } of weighed.filter((one) => one.size > 0)) {
      round.push(blob);
      bytes += size;
      if (bytes < ROUND_BYTES) continue;
      yield round;
      [round, bytes] = [[], 0];
    }
    yield round;
  }

  /** Copies what is live out of these blobs, and deletes them. A blob stays if a live chunk in it cannot be read. */
  async #replace(blobs: Blob[]): Promise<number> {
    const { index, writer, spared } = this.#options;
    await this.#copy(blobs.flatMap((blob) => (spared.has(blob.key) ? [] : this.#liveIn(blob))));
    const isEmptied = (blob: Blob) => this.#liveIn(blob).every(({ hash }) => this.#moved.has(hash));
    const garbage = blobs.filter((blob) => !spared.has(blob.key) && isEmptied(blob));
    if (garbage.length === 0) return 0;
    await index.condemn(garbage);
    // If the claim still holds now, any later owner reads the notice before it relies on a blob.
    await writer.confirm();
    await index.delete(garbage);
    return garbage.length;
  }

  async #copy(places: Place[]): Promise<void> {
    const upload = this.#options.newUpload();
    const wanted = new Map(places.flatMap((place) => (this.#moved.has(place.hash) ? [] : [[place.hash, place]])));
    try {
      for (const batch of inBatches(wanted.values(), { sizeOf, isAlone: () => false })) {
        for (const [hash, bytes] of await this.#options.reader.gather(batch.map((place) => place.hash))) {
          if (bytes instanceof Error) wanted.delete(hash);
          else await upload.add(hash, bytes);
        }
      }
      await upload.flush();
    } finally {
      await upload.settled();
    }
    for (const hash of wanted.keys()) this.#moved.add(hash);
  }
}
