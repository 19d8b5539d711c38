import { createHash, randomBytes } from 'node:crypto';
import { inParallel } from '../base/async.js';
import { ByteSink } from '../base/byte-sink.js';
import { KiB, MiB } from '../base/units.js';
import { ComputerError, codeOf } from '../protocol/errors.js';
import type { ByteRange, ObjectStore } from '../stores/object-store.js';
import { CHANGED_MEANWHILE, hashOf } from '../wire/files.js';
import type { Place } from './place.js';

/** Files up to this size are sent and stored in packs, since a request for each would cost more than its bytes. */
export const SMALL_BYTES_MAX = 256 * KiB;
export const PACK_BYTES_MAX = 4 * MiB;

const READ_WIDTH = 4;

/**
 * One User's file contents. A blob holds one large file or several small ones. Its name has a random part and is never
 * reused, so a delayed deletion cannot hit bytes that were stored later.
 */
export class Blobs {
  readonly prefix: string;
  readonly #store: ObjectStore;
  readonly #holds = new Set<Set<string>>();
  readonly #damaged = new Set<string>();

  constructor(store: ObjectStore, userPrefix: string) {
    this.#store = store;
    this.prefix = `${userPrefix}blobs/`;
  }

  /** Blobs that `work` adds to `held` are not collected until it ends. */
  async holding<T>(work: (held: Set<string>) => Promise<T>): Promise<T> {
    const held = new Set<string>();
    this.#holds.add(held);
    return work(held).finally(() => this.#holds.delete(held));
  }

  isHeld(blob: string): boolean {
    return [...this.#holds].some((held) => held.has(blob));
  }

  /** The size of each blob, by name. */
  async list(): Promise<Map<string, number>> {
    return new Map((await this.#store.list(this.prefix)).map(({ key, size }) => [key.slice(this.prefix.length), size]));
  }

  /** Whether the blob is there, and has not been seen to be damaged. */
  async isUsable(blob: string): Promise<boolean> {
    return !this.#damaged.has(blob) && this.#store.has(this.prefix + blob);
  }

  delete(blob: string): Promise<void> {
    return this.#store.delete(this.prefix + blob);
  }

  /** Stores contents, given by hash, as one blob. */
  async putPack(contents: ReadonlyMap<string, Uint8Array>, held: Set<string>): Promise<Place[]> {
    if (contents.size === 0) return [];
    const body = Buffer.concat([...contents.values()]);
    const blob = nameFor(hashOf(body), held);
    await this.#store.put(this.prefix + blob, body);
    let end = 0;
    return [...contents].map(([hash, { length: size }]) => {
      end += size;
      return { is: 'place', hash, size, blob, offset: end - size };
    });
  }

  /**
   * Stores a stream as one blob. If the bytes do not have the `expected` hash and size, it throws and stores nothing.
   */
  async putStream(
    chunks: AsyncIterable<Uint8Array>,
    held: Set<string>,
    expected?: { hash: string; size: number },
  ): Promise<Place> {
    const place: Place = { is: 'place', hash: '', size: 0, blob: nameFor(expected?.hash ?? 'upload', held), offset: 0 };
    async function* hashed() {
      const actual = createHash('sha256');
      for await (const chunk of chunks) {
        place.size += chunk.length;
        if (expected && place.size > expected.size) break;
        actual.update(chunk);
        yield chunk;
      }
      place.hash = actual.digest('hex');
      if (expected && (place.size !== expected.size || place.hash !== expected.hash))
        throw new ComputerError('conflict', CHANGED_MEANWHILE);
    }
    await this.#store.put(this.prefix + place.blob, hashed());
    return place;
  }

  /** The bytes as they are stored, unchecked. */
  async *read(
    place: Omit<Place, 'is' | 'hash'>,
    range: ByteRange = { offset: 0, length: place.size },
  ): AsyncGenerator<Uint8Array> {
    let length = Math.min(range.length, place.size - range.offset);
    if (length <= 0) return;
    const body = await this.#store.read(this.prefix + place.blob, { offset: place.offset + range.offset, length });
    if (!body) throw lost(place.blob, 'has lost');
    for await (const chunk of body) {
      length -= chunk.length;
      yield chunk;
    }
    if (length !== 0) throw this.noteDamage(place.blob);
  }

  /** Throws at the end if the bytes are not those that were stored. */
  async *readChecked(place: Place): AsyncGenerator<Uint8Array> {
    const actual = createHash('sha256');
    for await (const chunk of this.read(place)) {
      actual.update(chunk);
      yield chunk;
    }
    if (actual.digest('hex') !== place.hash) throw this.noteDamage(place.blob);
  }

  /**
   * Reads small contents, with one request for each blob. Resolves to a map from each hash to its verified bytes or an
   * error.
   */
  async readSmall(places: Place[]): Promise<Map<string, Uint8Array | ComputerError>> {
    const found = new Map<string, Uint8Array | ComputerError>();
    await inParallel(byBlob(places), READ_WIDTH, async ([blob, pieces]) => {
      const offset = Math.min(...pieces.map((piece) => piece.offset));
      const size = Math.max(...pieces.map((piece) => piece.offset + piece.size)) - offset;
      const sink = new ByteSink(size);
      let failure: ComputerError | undefined;
      try {
        for await (const chunk of this.read({ blob, offset, size })) sink.append(chunk);
      } catch (error) {
        if (codeOf(error) !== 'provider-failure') throw error;
        failure = ComputerError.from(error);
      }
      const span = sink.take();
      for (const piece of pieces) {
        // A copy, since a few wanted bytes should not keep a whole pack in memory.
        const bytes = Buffer.from(span.subarray(piece.offset - offset, piece.offset - offset + piece.size));
        found.set(piece.hash, hashOf(bytes) === piece.hash ? bytes : (failure ?? this.noteDamage(blob)));
      }
    });
    return found;
  }

  /** Marks a blob as damaged, so that no new version reuses it. Returns the error to throw. */
  noteDamage(blob: string): ComputerError {
    this.#damaged.add(blob);
    return lost(blob, 'has damaged');
  }
}

export function byBlob(places: Iterable<Place>): Map<string, Place[]> {
  const groups = new Map<string, Place[]>();
  for (const place of places) {
    if (!groups.has(place.blob)) groups.set(place.blob, []);
    groups.get(place.blob)?.push(place);
  }
  return groups;
}

function nameFor(stem: string, held: Set<string>): string {
  const blob = `${stem}.${randomBytes(12).toString('hex')}`;
  held.add(blob);
  return blob;
}

function lost(blob: string, how: string): ComputerError {
  return new ComputerError('provider-failure', `The store ${how} the blob ${blob}.`, {
    hint: 'Run `computerd store verify`.',
  });
}
