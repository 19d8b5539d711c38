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

/** Bytes on their way into a root. Until it ends they are safe from collection, and count against the quota. */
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

  /** Resolves to whether the User has these bytes in the store already. */
  async reuse({ hash, size }: Pick<Content, 'hash' | 'size'>): Promise<boolean> {
    if (size === 0 || this.places.has(hash)) return true;
    const place = this.#user.locate(hash);
    if (place?.size !== size) return false;
    this.#held.add(place.blob);
    // Bytes that the store has lost are stored anew, which mends the root's older versions of them too.
    const present = this.#present.get(place.blob) ?? this.#user.blobs.isUsable(place.blob);
    this.#present.set(place.blob, present);
    if (await present) this.places.set(hash, place);
    return this.places.has(hash);
  }

  async addPack(contents: ReadonlyMap<string, Uint8Array>): Promise<void> {
    for (const place of await this.#user.blobs.putPack(contents, this.#held)) this.places.set(place.hash, place);
  }

  /** Bytes that are here already are stored without looking for a copy, which would cost a request too. */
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
