import type { Blobs } from '../../content/blobs.js';
import type { Place } from '../../content/place.js';
import { type Content, hashOf } from '../../wire/files.js';

/** What an upload needs of the User's store. */
interface Destination {
  readonly blobs: Blobs;
  readonly quotaBytes: number;
  locate(hash: string): Place | undefined;
  requireRoom(bytes: number, ceilingBytes: number): void;
}

/**
 * Bytes that are being written to a root. Until the write ends, they are safe from collection and count against the
 * quota.
 */
export class StagedUpload {
  /** By hash. */
  readonly places = new Map<string, Place>();
  reservedBytes = 0;
  readonly #user: Destination;
  readonly #held: Set<string>;
  readonly #present = new Map<string, Promise<boolean>>();

  constructor(user: Destination, held: Set<string>) {
    this.#user = user;
    this.#held = held;
  }

  /** Throws if growing by this much would take the User's files past the ceiling. */
  reserve(bytes: number, ceilingBytes = this.#user.quotaBytes): void {
    if (bytes <= 0) return;
    this.#user.requireRoom(bytes, ceilingBytes);
    this.reservedBytes += bytes;
  }

  /** Reuses the User's stored copy of these bytes. Resolves to false if there is none, and they must be uploaded. */
  async reuse({ hash, size }: Pick<Content, 'hash' | 'size'>): Promise<boolean> {
    if (size === 0 || this.places.has(hash)) return true;
    const place = this.#user.locate(hash);
    if (place?.size !== size) return false;
    this.#held.add(place.blob);
    // If the blob is lost or damaged, the bytes are uploaded again. That also repairs the root's older versions with
    // the same hash.
    const present = this.#present.get(place.blob) ?? this.#user.blobs.isUsable(place.blob);
    this.#present.set(place.blob, present);
    if (await present) this.places.set(hash, place);
    return this.places.has(hash);
  }

  async addPack(contents: ReadonlyMap<string, Uint8Array>): Promise<void> {
    for (const place of await this.#user.blobs.putPack(contents, this.#held)) this.places.set(place.hash, place);
  }

  /**
   * Stores bytes that are already in memory. It does not try `reuse`, since checking for a copy costs a request too.
   */
  async addBytes(bytes: Uint8Array): Promise<Pick<Content, 'hash' | 'size'>> {
    const content = { hash: hashOf(bytes), size: bytes.length };
    if (content.size > 0) await this.addPack(new Map([[content.hash, bytes]]));
    return content;
  }

  async addStream(chunks: AsyncIterable<Uint8Array>, expected?: Content): Promise<Pick<Content, 'hash' | 'size'>> {
    const place = await this.#user.blobs.putStream(chunks, this.#held, expected);
    if (place.size > 0) this.places.set(place.hash, place);
    return { hash: place.hash, size: place.size };
  }
}
