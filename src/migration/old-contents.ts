import { LRUCache } from 'lru-cache';
import { inParallel } from '../base/async.js';
import { MiB } from '../base/units.js';
import type { Upload } from '../content/upload.js';
import { ignoring } from '../protocol/errors.js';
import type { Address, Chunk } from '../wire/chunks.js';
import { UNCUT_BYTES_MAX } from '../wire/cutting.js';
import { hashOf } from '../wire/files.js';
import type { Place } from './format-1.js';
import type { OldObjects } from './old-objects.js';

/** A blob of small contents is no larger than this, and is read whole. */
const PACK_BYTES_MAX = 4 * MiB;
const CACHED_BYTES_MAX = 32 * MiB;

const COPY_WIDTH = 4;

/** The bytes of one User's files and listings in format 1. Each copy of a content is tried before it counts as lost. */
export class OldContents {
  /** The keys of the blobs that should have held a content that is lost. */
  readonly damagedBlobs = new Set<string>();
  readonly #objects: OldObjects;
  /** By hash, newest first, and with the blob's whole key. */
  readonly #places = new Map<string, Place[]>();
  readonly #packs: LRUCache<string, Buffer>;

  constructor(objects: OldObjects) {
    this.#objects = objects;
    this.#packs = new LRUCache({ maxSize: CACHED_BYTES_MAX, sizeCalculation: ({ length }) => length + 1 });
  }

  note(blobsPrefix: string, place: Place): void {
    const [blob, known] = [blobsPrefix + place.blob, this.#places.get(place.hash) ?? []];
    if (!known.some((one) => one.blob === blob)) this.#places.set(place.hash, [{ ...place, blob }, ...known]);
  }

  /** Resolves to the new address of each content, by its hash. Those that are lost are left out. */
  async copy(contents: Iterable<Chunk>, upload: Upload): Promise<Map<string, Address>> {
    const byBlob = new Map<string | undefined, Map<string, Chunk>>();
    for (const content of contents) {
      const blob = this.#places.get(content.hash)?.[0]?.blob;
      if (content.size > 0) byBlob.set(blob, (byBlob.get(blob) ?? new Map()).set(content.hash, content));
    }
    const addresses = new Map<string, Address>();
    await inParallel(byBlob.values(), COPY_WIDTH, async (inBlob) => {
      for (const content of inBlob.values()) {
        const address = await this.#copyOne(content, upload);
        if (address) addresses.set(content.hash, address);
      }
    });
    return addresses;
  }

  /** Undefined if the content is lost. */
  read(content: Chunk): Promise<Buffer | undefined> {
    return this.#fromAnyPlace(content, async ({ blob, offset, size }) => {
      const bytes =
        offset + size > PACK_BYTES_MAX
          ? await this.#objects.readWhole(blob, { offset, length: size })
          : (await this.#pack(blob)).subarray(offset, offset + size);
      return hashOf(bytes) === content.hash ? bytes : undefined;
    });
  }

  async #copyOne(content: Chunk, upload: Upload): Promise<Address | undefined> {
    if (content.size <= UNCUT_BYTES_MAX) {
      const bytes = await this.read(content);
      return bytes && upload.addBytes(bytes);
    }
    return this.#fromAnyPlace(content, async ({ blob, offset, size }) => {
      const address = await upload.addStream(this.#objects.read(blob, { offset, length: size }));
      return address.hash === content.hash ? address : undefined;
    });
  }

  async #fromAnyPlace<T>({ hash }: Chunk, attempt: (place: Place) => Promise<T | undefined>): Promise<T | undefined> {
    const places = this.#places.get(hash) ?? [];
    for (const place of places) {
      const found = await attempt(place).catch(ignoring('provider-failure'));
      if (found) return found;
    }
    for (const { blob } of places) this.damagedBlobs.add(blob);
    return undefined;
  }

  async #pack(blob: string): Promise<Buffer> {
    const pack = this.#packs.get(blob) ?? (await this.#objects.readWhole(blob, { offset: 0, length: PACK_BYTES_MAX }));
    this.#packs.set(blob, pack);
    return pack;
  }
}
