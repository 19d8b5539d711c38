import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import { inParallel, Mutex } from '../base/async.js';
import { applied } from '../computers/record.js';
import { Blobs } from '../content/blobs.js';
import { ComputerError } from '../protocol/errors.js';
import { checkpoint } from '../protocol/methods/checkpoint.js';
import { userPrefix } from '../stores/format.js';
import { type ObjectStore, readJson, toJson } from '../stores/object-store.js';
import { treeEntry } from '../wire/trees.js';
import { encodePage, readPlaces } from '../workspace/stored/page.js';
import type { UserStore } from '../workspace/stored/user-store.js';
import { Index, KINDS } from './tree-index.js';

const REQUEST_WIDTH = 8;

const storedCheckpoint = checkpoint.extend({
  computerId: z.string(),
  applied: applied.optional(),
  home: treeEntry,
  workspace: treeEntry,
});
export type StoredCheckpoint = z.infer<typeof storedCheckpoint>;

/**
 * One User's checkpoints in the store. The order of writing is blobs, the index of files, the index of listings, and
 * the record. Deletion goes in the opposite order. So after any crash, nothing refers to an object that is missing.
 */
export class CheckpointStore {
  readonly #store: ObjectStore;
  /**
   * A strong reference. If the `UserStore` were garbage-collected, the User would get a new one, and with it a second
   * `CheckpointStore`.
   */
  readonly user: UserStore;
  readonly #prefix: string;
  readonly #blobs: Blobs;
  readonly #writes = new Mutex();
  #records = new Map<string, StoredCheckpoint>();
  #loaded?: { epoch: number; index: Promise<Index> };

  constructor(store: ObjectStore, user: UserStore, userId: string) {
    this.#store = store;
    this.user = user;
    this.#prefix = `${userPrefix(userId)}checkpoints/`;
    this.#blobs = new Blobs(store, this.#prefix);
  }

  /** Newest first. It does not claim the User. */
  async list(): Promise<StoredCheckpoint[]> {
    const records = new Map<string, StoredCheckpoint>();
    await inParallel(await this.#keysIn('records/'), REQUEST_WIDTH, async (key) => {
      const record = this.#records.get(key) ?? (await readJson(this.#store, key, storedCheckpoint));
      if (record) records.set(key, record);
    });
    this.#records = records;
    return [...records.values()].sort((a, b) => b.createdAt.localeCompare(a.createdAt));
  }

  async get(checkpointId: string): Promise<StoredCheckpoint> {
    const found = (await this.list()).find((record) => record.checkpointId === checkpointId);
    if (found) return found;
    throw new ComputerError('not-found', 'This User has no such checkpoint.', {
      hint: '`checkpoint.list` shows those there are.',
    });
  }

  async index(): Promise<Index> {
    const epoch = await this.user.ownerEpoch.claim();
    if (this.#loaded?.epoch === epoch) return this.#loaded.index;
    const loaded = { epoch, index: this.#readIndex() };
    this.#loaded = loaded;
    loaded.index.catch(() => {
      if (this.#loaded === loaded) this.#loaded = undefined;
    });
    return loaded.index;
  }

  /**
   * Adds a checkpoint. `fill` stores the contents that `known` lacks, lists them in `added`, and resolves to the
   * record.
   */
  add(fill: (known: Index, added: Index) => Promise<StoredCheckpoint>): Promise<StoredCheckpoint> {
    return this.#writes.run(async () => {
      const [known, added] = [await this.index(), new Index(this.#blobs)];
      const record = await fill(known, added).catch(async (error: unknown) => {
        await inParallel(added.written, REQUEST_WIDTH, (blob) => this.#blobs.delete(blob)).catch(() => {});
        throw error;
      });
      await this.#writeIndex(added);
      known.merge(added);
      await this.#store.put(this.#recordKey(record), toJson(record));
      await this.user.ownerEpoch.confirm();
      return record;
    });
  }

  /**
   * The contents of the remaining checkpoints are not moved, so those stay readable meanwhile. A blob is deleted only
   * when none of its contents are needed.
   */
  delete(records: StoredCheckpoint[]): Promise<void> {
    return this.#writes.run(async () => {
      const epoch = await this.user.ownerEpoch.confirm();
      for (const record of records) await this.#store.delete(this.#recordKey(record));
      const [pages, blobs, remaining] = [await this.#keysIn('indexes/'), await this.#blobs.list(), await this.list()];
      const live = remaining.length > 0 ? await (await this.index()).reachableFrom(remaining) : new Index(this.#blobs);
      await this.#writeIndex(live);
      this.#loaded = { epoch, index: Promise.resolve(live) };
      for (const kind of KINDS.toReversed())
        await inParallel(
          pages.filter((key) => key.endsWith(`.${kind}`)),
          REQUEST_WIDTH,
          (key) => this.#store.delete(key),
        );
      await this.user.ownerEpoch.confirm();
      const needed = live.blobNames();
      await inParallel(
        [...blobs.keys()].filter((blob) => !needed.has(blob)),
        REQUEST_WIDTH,
        (blob) => this.#blobs.delete(blob),
      );
    });
  }

  /** Deletes all checkpoints. It parses no object, so a damaged one cannot make it fail. */
  purge(): Promise<void> {
    return this.#writes.run(async () => {
      await this.user.ownerEpoch.confirm();
      this.#loaded = undefined;
      for (const key of await this.#keysIn('records/')) await this.#store.delete(key);
      const pages = await this.#keysIn('indexes/');
      for (const kind of KINDS.toReversed())
        for (const key of pages) if (key.endsWith(`.${kind}`)) await this.#store.delete(key);
      await inParallel(await this.#keysIn('blobs/'), REQUEST_WIDTH, (key) => this.#store.delete(key));
    });
  }

  async #readIndex(): Promise<Index> {
    const index = new Index(this.#blobs);
    await inParallel(await this.#keysIn('indexes/'), REQUEST_WIDTH, async (key) =>
      index.note(key.endsWith('.listings') ? 'listings' : 'files', await readPlaces(this.#store, key)),
    );
    return index;
  }

  async #writeIndex(index: Index): Promise<void> {
    const [epoch, name] = [await this.user.ownerEpoch.confirm(), randomUUID()];
    for (const kind of KINDS) {
      const facts = [...index[kind].values()];
      if (facts.length > 0)
        await this.#store.put(`${this.#prefix}indexes/${name}.${kind}`, encodePage({ epoch, facts }));
    }
  }

  async #keysIn(folder: string): Promise<string[]> {
    return (await this.#store.list(this.#prefix + folder)).map(({ key }) => key);
  }

  #recordKey({ checkpointId }: StoredCheckpoint): string {
    return `${this.#prefix}records/${checkpointId}.json`;
  }
}
