import { basename } from 'node:path';
import { inParallel } from '../base/async.js';
import { inBatches, sizeOf } from '../content/batches.js';
import { ChunkIndex } from '../content/chunk-index.js';
import { ContentReader } from '../content/reader.js';
import { Upload } from '../content/upload.js';
import type { Vault } from '../content/vault.js';
import { ComputerError, codeOf, ignoring, messageOf } from '../protocol/errors.js';
import { numbered, numberOf } from '../stores/format.js';
import { readWhole } from '../stores/object-store.js';
import type { Address } from '../wire/chunks.js';
import { hashOf } from '../wire/files.js';
import { CheckpointConversion } from './checkpoints.js';
import { rootOf } from './format-1.js';
import { OldContents } from './old-contents.js';
import { OldObjects } from './old-objects.js';
import { RootConversion } from './roots.js';

const REQUEST_WIDTH = 16;

/** How often contents are stored before a store that does not give them back is given up on. */
const COPIES_MAX = 2;

interface Options {
  vault: Vault;
  /** Throws if another daemon has taken the migration over. */
  confirm(): Promise<void>;
  /** Records what is wrong with the roots that stay unconverted. It is called before any old object is deleted. */
  noteUnconverted(problems: string[]): Promise<void>;
}

/**
 * Converts one User. It may be cut short anywhere and run again: the chunks that were stored are reused, a journal that
 * has its snapshot is left alone, and no old object is deleted until every journal has one.
 */
export class UserConversion {
  /** The id of the User's Computer is the start of the same hash as the store's name for the User. */
  readonly computerId: string;
  readonly objects: OldObjects;
  writtenBytes = 0;
  readonly #options: Options;
  readonly #vault: Vault;
  readonly #contents: OldContents;
  readonly #checkpoints: CheckpointConversion;
  #epoch = 0;

  constructor(options: Options) {
    const { vault } = options;
    this.computerId = basename(vault.prefix).slice(0, 32);
    this.objects = new OldObjects(vault);
    this.#options = options;
    this.#vault = vault;
    this.#contents = new OldContents(this.objects);
    this.#checkpoints = new CheckpointConversion(vault, this.objects, this.#contents);
  }

  /** Resolves to whether anything was found damaged. */
  async run(): Promise<boolean> {
    await this.#claim();
    await this.objects.refresh();
    const names = [...this.objects.inPlace.map(({ key }) => key), ...this.objects.setAsideKeys].flatMap(
      (key) => rootOf(key) ?? [],
    );
    const roots = [...new Map(names.map((name) => [name.space + name.key, name])).values()].map(
      (name) => new RootConversion(this.#vault, this.objects, name),
    );
    const { sound, broken } = await this.#readRoots(roots);
    await this.#checkpoints.read(this.computerId);
    const addresses = await this.#copy(sound);
    await this.objects.refresh();

    await this.#confirm();
    for (const root of broken.keys()) await root.writePlaceholder();
    const unconverted = this.#unconvertedKeys([...broken.keys()]);
    for (const key of unconverted) await this.objects.setAside.add(key, (copy, body) => this.#write(copy, body));
    for (const root of sound) await this.#confirm().then(() => root.writeSnapshot(addresses));
    await this.#confirm().then(() => this.#checkpoints.writeSnapshot(this.#epoch));
    for (const root of roots) if (!broken.has(root) && root.keysInPlace.length > 0) await root.readBack();
    if (this.#checkpoints.keysInPlace.length > 0) await this.#checkpoints.readBack();
    await this.#options.noteUnconverted([...broken.values()]);

    await this.#confirm();
    await inParallel(this.objects.inPlace, REQUEST_WIDTH, ({ key }) => this.#vault.store.delete(key));
    return unconverted.size + broken.size + this.#contents.damagedBlobs.size > 0;
  }

  /**
   * Repeats the newest claim under the next number. A daemon of format 1 that still runs then finds itself displaced,
   * and the same daemon, once upgraded, finds that the User is still its own.
   */
  async #claim(): Promise<void> {
    const { store, prefix } = this.#vault;
    for (;;) {
      const newest = (await store.list(`${prefix}owners/`)).at(-1);
      if (!newest) return;
      const claim = (await readWhole(store, newest.key)) ?? new Uint8Array();
      await this.#options.confirm();
      this.#epoch = numberOf(newest.key) + 1;
      if (await store.create(this.#claimKey(this.#epoch), claim)) return;
    }
  }

  /** What was read before this call resolves was whole: nobody had begun to delete it, or could add to it. */
  async #confirm(): Promise<void> {
    const isClaimed = await this.#vault.store.has(this.#claimKey(this.#epoch + 1));
    await this.#options.confirm();
    if (!isClaimed) return;
    throw new ComputerError('conflict', 'Another daemon claimed a User while the store was being converted.', {
      hint: 'Stop every daemon of an older version on this store, and start again.',
    });
  }

  async #readRoots(roots: RootConversion[]): Promise<{ sound: RootConversion[]; broken: Map<RootConversion, string> }> {
    const [sound, broken] = [[] as RootConversion[], new Map<RootConversion, string>()];
    for (const root of roots) {
      if (!(await root.isDue())) continue;
      try {
        const record = await root.readRecord();
        await this.#confirm();
        await root.writeRecord(record);
        await root.fence(this.#epoch);
        await root.readJournal(this.#contents);
        sound.push(root);
      } catch (error) {
        if (codeOf(error) !== 'provider-failure') throw error;
        broken.set(root, messageOf(error));
      }
    }
    return { sound, broken };
  }

  /** Stores all contents, and reads them back. Resolves to their addresses, by hash. */
  async #copy(roots: RootConversion[]): Promise<Map<string, Address>> {
    const wanted = [...roots.flatMap(({ catalogue }) => [...catalogue.references()]), ...this.#checkpoints.files];
    let index = new ChunkIndex(this.#vault);
    await index.load();
    for (let copies = 0; copies < COPIES_MAX; copies++) {
      const write = (key: string, body: Uint8Array) => this.#write(key, body);
      const upload = new Upload({ vault: this.#vault, index, onUse() {}, write });
      try {
        const addresses = await this.#contents.copy(wanted, upload);
        const listings = await this.#checkpoints.rewrite(addresses, upload);
        await upload.flush();
        // A new index knows only what the store has. It notes the blobs that it finds damaged, so they are not reused.
        index = new ChunkIndex(this.#vault);
        if (await areSound(new ContentReader(this.#vault, index), [...addresses.values(), ...listings]))
          return addresses;
      } finally {
        await upload.settled();
      }
    }
    throw new ComputerError('provider-failure', 'The store does not give back what was written to it.', {
      hint: 'Check its disk, and start again. Nothing of this User has been deleted.',
    });
  }

  /** A journal that cannot be read may have named any blob. */
  #unconvertedKeys(broken: RootConversion[]): Set<string> {
    const blobs = this.objects.inPlaceUnder(`${this.#vault.prefix}blobs/`);
    return new Set([
      ...this.objects.inPlace.flatMap(({ key }) => (this.#contents.damagedBlobs.has(key) ? key : [])),
      ...(broken.length > 0 ? [...blobs, ...broken.flatMap(({ keysInPlace }) => keysInPlace)] : []),
      ...(this.#checkpoints.isDamaged ? this.#checkpoints.keysInPlace : []),
    ]);
  }

  async #write(key: string, body: Uint8Array): Promise<void> {
    if ((await this.#vault.store.room()) < body.length)
      throw new ComputerError('limit-exceeded', "The store's disk is nearly full.", { reason: 'disk_full' });
    await this.#vault.store.put(key, body);
    this.writtenBytes += body.length;
  }

  #claimKey(epoch: number): string {
    return `${this.#vault.prefix}owners/${numbered(epoch)}.json`;
  }
}

async function areSound(reader: ContentReader, addresses: Address[]): Promise<boolean> {
  let isSound = true;
  for (const batch of inBatches(addresses, { sizeOf })) {
    const [first] = batch;
    if (first?.chunks) {
      if (!(await drain(reader.checked(first)).catch(ignoring('provider-failure')))) isSound = false;
      continue;
    }
    for (const [hash, bytes] of await reader.gather(batch.map((address) => address.hash)))
      if (bytes instanceof Error || hashOf(bytes) !== hash) isSound = false;
  }
  return isSound;
}

async function drain(pieces: AsyncIterable<Uint8Array>): Promise<true> {
  for await (const _ of pieces);
  return true;
}
