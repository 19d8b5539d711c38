import { randomBytes } from 'node:crypto';
import * as z from 'zod';
import { inParallel, Mutex } from '../base/async.js';
import { ignoring } from '../protocol/errors.js';
import { type Blob, blobFrom, blobsPrefix, blobTable, type Place, placesIn, readTable, tableOf } from './blob.js';
import type { Vault } from './vault.js';

const REQUEST_WIDTH = 16;

/** Once this many blobs are in no index object, one is written for them. */
const UNINDEXED_BLOBS_MAX = 64;

/** An index object is closed once it has this many chunks, so that parsing one holds up nothing for long. */
const INDEX_CHUNKS = 10_000;

const indexObject = z.array(z.tuple([z.string(), blobTable]));
const notice = z.array(z.string());

/**
 * Finds each of a User's chunks. The blobs are the only truth: a chunk exists if a blob's table has it. Index objects
 * merely save a request for each table, and may be missing, stale or damaged.
 */
export class ChunkIndex {
  readonly #vault: Vault;
  readonly #prefix: string;
  readonly #mutex = new Mutex();
  readonly #blobs = new Map<string, Blob>();
  /** The newest place of each chunk. */
  readonly #places = new Map<string, Place>();
  readonly #unindexed = new Set<Blob>();
  readonly #indexKeys = new Set<string>();
  /** The blobs that a collector is about to delete, by the key of its notice. */
  readonly #notices = new Map<string, string[]>();
  readonly #condemned = new Set<string>();
  readonly #damaged = new Set<string>();
  #nextRefresh?: Promise<void>;
  #isLoaded = false;

  constructor(vault: Vault) {
    this.#vault = vault;
    this.#prefix = `${vault.prefix}content/`;
  }

  get blobs(): ReadonlyMap<string, Blob> {
    return this.#blobs;
  }

  /** Sound places come first, and then the newest. */
  placesOf(hash: string): Place[] {
    const places: Place[] = [];
    for (let place = this.#places.get(hash); place; place = place.next) places.push(place);
    const isDamaged = ({ frame }: Place) => Number(this.#damaged.has(frame.blob.key));
    return places.sort((a, b) => isDamaged(a) - isDamaged(b));
  }

  /** Whether something new may rely on this blob. A condemned blob is still read for as long as it exists. */
  isReliable({ key }: Blob): boolean {
    return !this.#condemned.has(key) && !this.#damaged.has(key);
  }

  isCondemned({ key }: Blob): boolean {
    return this.#condemned.has(key) || !this.#blobs.has(key);
  }

  get hasDamage(): boolean {
    return this.#damaged.size > 0;
  }

  /** It ignores a key that is not a blob's. */
  noteDamage(key: string): void {
    if (key.startsWith(blobsPrefix(this.#vault))) this.#damaged.add(key);
  }

  async load(): Promise<void> {
    if (!this.#isLoaded) await this.refresh();
  }

  /** Takes on what others have written and deleted before this call. */
  refresh(): Promise<void> {
    this.#nextRefresh ??= this.#mutex.run(() => {
      this.#nextRefresh = undefined;
      return this.#read();
    });
    return this.#nextRefresh;
  }

  /** For a blob that has just been written. */
  async add(blob: Blob): Promise<void> {
    if (this.#insert(blob)) this.#unindexed.add(blob);
    if (this.#unindexed.size >= UNINDEXED_BLOBS_MAX) await this.#save([...this.#unindexed]).catch(() => {});
  }

  /**
   * Stops all reuse of these blobs, at once in this daemon. The notice does the same for the next owner, who must not
   * rely on a blob that a stalled collector may yet delete.
   */
  async condemn(blobs: Blob[]): Promise<void> {
    const [key, keys] = [this.#newKey('condemned'), blobs.map((blob) => blob.key)];
    this.#noteNotice(key, keys);
    await this.#vault.store.put(key, this.#vault.sealJson(keys, key));
  }

  async delete(blobs: Blob[]): Promise<void> {
    await inParallel(blobs, REQUEST_WIDTH, async (blob) => {
      await this.#vault.store.delete(blob.key);
      this.#remove(blob);
    });
  }

  /** Deletes the notices whose blobs are gone. With `reindex`, replaces the index objects, which may name those blobs. */
  tidy({ reindex }: { reindex: boolean }): Promise<void> {
    return this.#mutex.run(async () => {
      const spent = [...this.#notices].flatMap(([key, keys]) => (keys.some((one) => this.#blobs.has(one)) ? [] : key));
      const stale = reindex ? [...this.#indexKeys] : [];
      if (stale.length > 0) await this.#save([...this.#blobs.values()]);
      await inParallel([...spent, ...stale], REQUEST_WIDTH, async (key) => {
        await this.#vault.store.delete(key);
        this.#notices.delete(key);
        this.#indexKeys.delete(key);
      });
    });
  }

  async #read(): Promise<void> {
    const known = [...this.#blobs.values()];
    const objects = await this.#vault.store.list(this.#prefix);
    const unread = (folder: string, read: { has(key: string): boolean }) =>
      objects.filter(({ key }) => key.startsWith(folder) && !read.has(key));
    await inParallel(unread(`${this.#prefix}condemned/`, this.#notices), REQUEST_WIDTH, async ({ key }) =>
      this.#noteNotice(key, (await this.#vault.readJson(key, notice).catch(ignoring('provider-failure'))) ?? []),
    );
    const listed = new Set(objects.map(({ key }) => key));
    for (const blob of known) if (!listed.has(blob.key)) this.#remove(blob);
    await inParallel(unread(`${this.#prefix}indexes/`, this.#indexKeys), REQUEST_WIDTH, async ({ key }) => {
      const tables = await this.#vault.readJson(key, indexObject).catch(ignoring('provider-failure'));
      for (const [blobKey, table] of tables ?? []) if (listed.has(blobKey)) this.#insert(blobFrom(blobKey, table));
      this.#indexKeys.add(key);
    });
    // A blob whose table is damaged stays out of the index, and so is never deleted.
    await inParallel(unread(blobsPrefix(this.#vault), this.#blobs), REQUEST_WIDTH, async ({ key, size }) => {
      const table = await readTable(this.#vault, key, size).catch(async (error: unknown) =>
        (await this.#vault.store.has(key)) ? ignoring('provider-failure')(error) : undefined,
      );
      const blob = table && blobFrom(key, table);
      if (blob && this.#insert(blob)) this.#unindexed.add(blob);
    });
    this.#isLoaded = true;
  }

  async #save(blobs: Blob[]): Promise<void> {
    for (const blob of blobs) this.#unindexed.delete(blob);
    for (let start = 0, end = 0, chunks = 0; end < blobs.length; ) {
      chunks += placesIn(blobs[end++] as Blob).length;
      if (chunks < INDEX_CHUNKS && end < blobs.length) continue;
      const [key, tables] = [this.#newKey('indexes'), blobs.slice(start, end).map((blob) => [blob.key, tableOf(blob)])];
      this.#indexKeys.add(key);
      await this.#vault.store.put(key, this.#vault.sealJson(tables, key));
      [start, chunks] = [end, 0];
    }
  }

  #noteNotice(key: string, blobKeys: string[]): void {
    this.#notices.set(key, blobKeys);
    for (const blobKey of blobKeys) this.#condemned.add(blobKey);
  }

  #insert(blob: Blob): boolean {
    if (this.#blobs.has(blob.key)) return false;
    this.#blobs.set(blob.key, blob);
    for (const place of placesIn(blob)) {
      place.next = this.#places.get(place.hash);
      this.#places.set(place.hash, place);
    }
    return true;
  }

  #remove({ key }: Blob): void {
    const blob = this.#blobs.get(key);
    if (!blob) return;
    for (const keys of [this.#blobs, this.#condemned, this.#damaged]) keys.delete(key);
    this.#unindexed.delete(blob);
    for (const place of placesIn(blob)) {
      const newer = this.placesOf(place.hash).find(({ next }) => next === place);
      if (newer) newer.next = place.next;
      else if (place.next) this.#places.set(place.hash, place.next);
      else this.#places.delete(place.hash);
    }
  }

  #newKey(folder: 'condemned' | 'indexes'): string {
    return `${this.#prefix}${folder}/${randomBytes(16).toString('hex')}`;
  }
}
