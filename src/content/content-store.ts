import { Mutex } from '../base/async.js';
import { ComputerError } from '../protocol/errors.js';
import { displaced, type OwnerEpoch } from '../stores/ownership.js';
import { ChunkIndex } from './chunk-index.js';
import { Tails } from './fetch.js';
import type { Writer } from './journal.js';
import type { Reference } from './reach.js';
import { ContentReader } from './reader.js';
import { type Referrers, Sweep } from './sweep.js';
import { Upload } from './upload.js';
import type { Vault } from './vault.js';

export interface ContentOptions {
  vault: Vault;
  owner: Pick<OwnerEpoch, 'claim' | 'confirm'>;
  /** Called when the store has no room for this many bytes. It frees what it can. */
  makeRoom?(bytes: number): Promise<void>;
}

/**
 * All bytes that one User has stored, for roots and checkpoints alike. This object tracks every read and write in
 * progress, so a daemon must have only one for each User.
 */
export class ContentStore {
  readonly vault: Vault;
  readonly index: ChunkIndex;
  readonly reader: ContentReader;
  readonly tails = new Tails();
  readonly #options: ContentOptions;
  readonly #sweeps = new Mutex();
  readonly #holds = new Set<Reference[]>();
  /** The keys of the blobs that each open upload relies on. */
  readonly #uploads = new Set<Set<string>>();
  /** During a sweep, the keys of the blobs that any upload has relied on since the sweep began. */
  #spared?: Set<string>;
  #loaded?: { epoch: number; done: Promise<void> };
  #isClosed = false;

  constructor(options: ContentOptions) {
    const { vault } = options;
    this.vault = vault;
    this.#options = options;
    this.index = new ChunkIndex(vault);
    this.reader = new ContentReader(vault, this.index);
  }

  /** These contents are not collected until `work` ends. Something must refer to them at the moment of the call. */
  async holding<T>(references: Reference[], work: () => Promise<T>): Promise<T> {
    const held = [...references];
    this.#holds.add(held);
    return work().finally(() => this.#holds.delete(held));
  }

  /**
   * `work` adds bytes, flushes them, and writes a journal entry that refers to them, with `writer`. No collection deletes
   * them meanwhile.
   */
  async uploading<T>(work: (upload: Upload, writer: Writer) => Promise<T>): Promise<T> {
    const writer = await this.#writer();
    const used = new Set<string>();
    const onUse = (key: string) => {
      used.add(key);
      this.#spared?.add(key);
    };
    const upload = this.#upload(onUse, { mayUseReserve: false });
    this.#uploads.add(used);
    try {
      return await work(upload, writer);
    } finally {
      await upload.settled();
      this.#uploads.delete(used);
    }
  }

  /** Deletes the chunks that nothing refers to. Resolves to the number of blobs that were deleted. */
  sweep(referrers: Referrers): Promise<number> {
    return this.#sweeps.run(async () => {
      const spared = new Set([...this.#uploads].flatMap((used) => [...used]));
      this.#spared = spared;
      try {
        return await new Sweep({
          ...{ index: this.index, reader: this.reader, referrers, spared },
          writer: await this.#writer(),
          held: () => [...this.#holds].flat(),
          newUpload: () => this.#upload(() => {}, { mayUseReserve: true }),
        }).run();
      } finally {
        this.#spared = undefined;
      }
    });
  }

  /** Refuses all further writes, and resolves once no sweep is under way. */
  close(): Promise<void> {
    this.#isClosed = true;
    return this.#sweeps.run(async () => {});
  }

  requireOpen(): void {
    if (this.#isClosed) throw new ComputerError('provider-unavailable', "The User's files were purged meanwhile.");
  }

  /**
   * Another owner may delete any blob that nothing refers to yet. So the index is read again under each claim, and a
   * writer is good only under the claim that it began with.
   */
  async #writer(): Promise<Writer> {
    const { owner } = this.#options;
    const epoch = await owner.claim();
    if (this.#loaded?.epoch !== epoch) this.#loaded = { epoch, done: this.index.refresh() };
    const loaded = this.#loaded;
    await loaded.done.catch((error: unknown) => {
      if (this.#loaded === loaded) this.#loaded = undefined;
      throw error;
    });
    return { confirm: async () => ((await owner.confirm()) === epoch ? epoch : Promise.reject(displaced())) };
  }

  #upload(onUse: (key: string) => void, { mayUseReserve }: { mayUseReserve: boolean }): Upload {
    const write = async (key: string, body: Uint8Array) => {
      if (!mayUseReserve) await this.#requireRoom(body.length);
      this.requireOpen();
      await this.vault.store.put(key, body);
    };
    return new Upload({ vault: this.vault, index: this.index, onUse, write });
  }

  async #requireRoom(bytes: number): Promise<void> {
    const fits = async () => (await this.vault.store.room()) >= bytes;
    if (await fits()) return;
    await this.#options.makeRoom?.(bytes);
    if (await fits()) return;
    throw new ComputerError('limit-exceeded', "The store's disk is nearly full.", {
      reason: 'disk_full',
      hint: 'Free some space on the host.',
    });
  }
}
