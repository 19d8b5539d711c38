import { basename } from 'node:path';
import { factOf, type StoredCheckpoint, storedCheckpoint } from '../checkpoints/checkpoint-store.js';
import { openRecordJournal, RECORD_PAGES } from '../content/record-table.js';
import type { Upload } from '../content/upload.js';
import type { Vault } from '../content/vault.js';
import { codeOf } from '../protocol/errors.js';
import { numbered } from '../stores/format.js';
import type { Address, Chunk } from '../wire/chunks.js';
import { hashOf } from '../wire/files.js';
import { decodeListing, encodeListing, type TreeEntry } from '../wire/trees.js';
import { decodeOldPage } from './format-1.js';
import type { OldContents } from './old-contents.js';
import type { OldObjects } from './old-objects.js';

/** Converts one User's checkpoints. Their records become one snapshot, and they count as converted once that exists. */
export class CheckpointConversion {
  /** The files of all checkpoints. */
  readonly files: Chunk[] = [];
  /** Whether a record, an index or a listing is unreadable, so that any of the old objects may hold what is lost. */
  isDamaged = false;
  readonly #vault: Vault;
  readonly #objects: OldObjects;
  readonly #contents: OldContents;
  readonly #prefix: string;
  readonly #records: StoredCheckpoint[] = [];
  #converted: StoredCheckpoint[] = [];

  constructor(vault: Vault, objects: OldObjects, contents: OldContents) {
    this.#vault = vault;
    this.#objects = objects;
    this.#contents = contents;
    this.#prefix = `${vault.prefix}checkpoints/`;
  }

  get keysInPlace(): string[] {
    return this.#objects.inPlaceUnder(this.#prefix);
  }

  /** It reads nothing if they have been converted. */
  async read(computerId: string): Promise<void> {
    const records = this.#objects.inPlaceUnder(`${this.#prefix}records/`);
    if (records.length === 0 || (await this.#vault.store.list(`${this.#prefix}snapshots/`)).length > 0) return;
    for (const key of records) {
      const record = await this.#unlessDamaged(this.#objects.readJson(key, storedCheckpoint.parse));
      this.#records.push(record ?? standInFor(basename(key, '.json'), computerId));
    }
    this.#records.sort((a, b) => b.createdAt.localeCompare(a.createdAt)).reverse();
    for (const key of this.#objects.inPlaceUnder(`${this.#prefix}indexes/`)) {
      const page = await this.#unlessDamaged(this.#objects.readWhole(key).then((bytes) => decodeOldPage(key, bytes)));
      for (const place of page?.facts.filter((fact) => fact.is === 'place') ?? []) {
        this.#contents.note(`${this.#prefix}blobs/`, place);
        if (key.endsWith('.files')) this.files.push(place);
      }
    }
  }

  /**
   * Stores the listings as a guest now makes them, with the `chunks` of each large entry, so that later checkpoints share
   * them. Resolves to their addresses. An entry whose bytes are lost keeps its hash, and so stays damaged.
   */
  async rewrite(files: ReadonlyMap<string, Address>, upload: Upload): Promise<Address[]> {
    const listings = new Map<string, Address | undefined>();
    const rewriteListing = async (directory: TreeEntry) => {
      const bytes = await this.#contents.read(directory);
      this.isDamaged ||= !bytes;
      if (!bytes) return undefined;
      const entries: TreeEntry[] = [];
      for (const entry of decodeListing(bytes)) entries.push(await rewriteEntry(entry));
      return upload.addBytes(encodeListing(entries));
    };
    const rewriteEntry = async (entry: TreeEntry): Promise<TreeEntry> => {
      const { name, type, mode, modifiedAtMs } = entry;
      if (type === 'directory' && !listings.has(entry.hash)) listings.set(entry.hash, await rewriteListing(entry));
      const { hash, size, chunks } = (type === 'directory' ? listings : files).get(entry.hash) ?? entry;
      return { name, type, hash, size, mode, chunks, modifiedAtMs };
    };
    this.#converted = [];
    for (const record of this.#records) {
      const tops = { home: await rewriteEntry(record.home), workspace: await rewriteEntry(record.workspace) };
      this.#converted.push({ ...record, ...tops });
    }
    return [...listings.values()].filter((address) => address !== undefined);
  }

  async writeSnapshot(epoch: number): Promise<void> {
    if (this.#converted.length === 0) return;
    const [key, facts] = [`${this.#prefix}snapshots/${numbered(1)}.sealed`, this.#converted.map(factOf)];
    await this.#vault.store.create(key, await RECORD_PAGES.encode(this.#vault, key, { epoch, facts }));
  }

  readBack(): Promise<void> {
    return openRecordJournal(this.#vault, this.#prefix).refresh();
  }

  #unlessDamaged<T>(reading: Promise<T>): Promise<T | undefined> {
    return reading.catch((error: unknown) => {
      if (codeOf(error) !== 'provider-failure') throw error;
      this.isDamaged = true;
      return undefined;
    });
  }
}

/** Stands for an unreadable record. Its listings do not exist, so `store verify` reports it until it is deleted. */
function standInFor(checkpointId: string, computerId: string): StoredCheckpoint {
  const lost = { type: 'directory', hash: hashOf(Buffer.from(`lost ${checkpointId}`)), size: 1, mode: 0o700 } as const;
  return {
    ...{ checkpointId, computerId, label: 'damaged', reason: 'requested', createdAt: new Date(0).toISOString() },
    ...{ backendGeneration: 0, entries: 0, bytes: 0, storedBytes: 0, skipped: 0 },
    home: { name: 'home', ...lost },
    workspace: { name: 'workspace', ...lost },
  };
}
