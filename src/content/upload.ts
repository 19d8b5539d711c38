import { createHash } from 'node:crypto';
import { inParallel } from '../base/async.js';
import { MiB } from '../base/units.js';
import { type Address, type Chunk, chunkOf, listOf } from '../wire/chunks.js';
import { cutBytes, cutStream } from '../wire/cutting.js';
import { hashOf } from '../wire/files.js';
import { type Blob, BlobBuilder, placesIn } from './blob.js';
import type { ChunkIndex } from './chunk-index.js';
import type { Vault } from './vault.js';

/** A blob is written once it holds this much. It is built in memory, while the one before it is being written. */
export const BLOB_BYTES = 4 * MiB;

const REQUEST_WIDTH = 16;

export interface UploadTarget {
  vault: Vault;
  index: ChunkIndex;
  /** Called before the upload first relies on a blob, its own or an older one, so that no collection deletes it. */
  onUse(key: string): void;
  write(key: string, body: Uint8Array): Promise<void>;
}

/** Stores the chunks that a User's store lacks. Nothing that it returns is durable before `flush` has resolved. */
export class Upload {
  /** The size of the new chunks, before compression. */
  addedBytes = 0;
  readonly #target: UploadTarget;
  /** The chunks that have been added, but are not in the index yet. */
  readonly #pending = new Set<string>();
  /** Whether each blob is really there, by its key. */
  readonly #present = new Map<string, Promise<boolean>>();
  #builder?: BlobBuilder;
  /** Once it has rejected it stays so, since the chunks of that blob are lost. */
  #writing: Promise<void> = Promise.resolve();

  constructor(target: UploadTarget) {
    this.#target = target;
  }

  /**
   * Resolves to those of the chunks that must be added. If a blob is lost or damaged its chunks are among them, which
   * also repairs the older versions that share them.
   */
  async lacking<Given extends Chunk>(chunks: Given[]): Promise<Given[]> {
    const { vault, index, onUse } = this.#target;
    const wanted = chunks.filter(({ hash }) => !this.#pending.has(hash));
    const blobs = wanted.map(
      ({ hash, size }) =>
        index.placesOf(hash).find((place) => place.size === size && index.isReliable(place.frame.blob))?.frame.blob,
    );
    const [used, there] = [new Set(blobs.filter((blob) => blob !== undefined)), new Set<Blob | undefined>()];
    for (const { key } of used) onUse(key);
    await inParallel(used, REQUEST_WIDTH, async (blob) => {
      const present = this.#present.get(blob.key) ?? vault.store.has(blob.key);
      this.#present.set(blob.key, present);
      if (await present) there.add(blob);
      else index.noteDamage(blob.key);
    });
    return wanted.filter((_, at) => !there.has(blobs[at]));
  }

  /** The caller has checked that the bytes have this hash, and may reuse them once the call resolves. */
  async add(hash: string, bytes: Uint8Array): Promise<void> {
    if (this.#pending.has(hash)) return;
    this.#pending.add(hash);
    this.addedBytes += bytes.length;
    this.#builder ??= new BlobBuilder(this.#target.vault);
    this.#builder.add(hash, bytes);
    if (this.#builder.bytes < BLOB_BYTES) return;
    const earlier = this.#writing;
    this.#write();
    await earlier;
  }

  /** Adds each of these pieces as a chunk, unless the store has it. */
  async addChunks(pieces: Uint8Array[]): Promise<Chunk[]> {
    const chunks = pieces.map((bytes) => ({ ...chunkOf(bytes), bytes }));
    for (const { hash, bytes } of await this.lacking(chunks)) await this.add(hash, bytes);
    return chunks.map(({ hash, size }) => ({ hash, size }));
  }

  /** Adds the list of a content whose chunks have all been stored or added. */
  async addList({ hash, size }: Chunk, chunks: Chunk[]): Promise<Address> {
    const { top, nodes } = listOf(chunks);
    await this.addChunks(nodes);
    return top ? { hash, size, chunks: top } : { hash, size };
  }

  async addBytes(bytes: Uint8Array): Promise<Address> {
    const chunks = await this.addChunks(cutBytes(bytes));
    const hash = chunks.length === 1 && chunks[0] ? chunks[0].hash : hashOf(bytes);
    return this.addList({ hash, size: bytes.length }, chunks);
  }

  async addStream(source: AsyncIterable<Uint8Array>): Promise<Address> {
    const [whole, chunks] = [createHash('sha256'), [] as Chunk[]];
    let size = 0;
    for await (const bytes of cutStream(source)) {
      whole.update(bytes);
      size += bytes.length;
      chunks.push(...(await this.addChunks([bytes])));
    }
    return this.addList({ hash: whole.digest('hex'), size }, chunks);
  }

  flush(): Promise<void> {
    if (this.#builder) this.#write();
    return this.#writing;
  }

  /** Resolves once no write is under way. */
  settled(): Promise<void> {
    return this.#writing.catch(() => {});
  }

  #write(): void {
    const { index, onUse, write } = this.#target;
    const { blob, body } = (this.#builder as BlobBuilder).finish();
    this.#builder = undefined;
    onUse(blob.key);
    const written = write(blob.key, body).then(() => {
      this.#present.set(blob.key, Promise.resolve(true));
      for (const { hash } of placesIn(blob)) this.#pending.delete(hash);
      return index.add(blob);
    });
    const both = [this.#writing, written];
    this.#writing = Promise.allSettled(both).then(async () => void (await Promise.all(both)));
    // It is awaited later. Until then, a failure must not be an unhandled rejection.
    this.#writing.catch(() => {});
  }
}
