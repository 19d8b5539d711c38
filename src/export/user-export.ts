import { basename } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { KiB } from '../base/units.js';
import { type StoredCheckpoint, storedCheckpoint } from '../checkpoints/checkpoint-store.js';
import { slugOf } from '../computers/ids.js';
import { inBatches, sizeOf } from '../content/batches.js';
import { ChunkIndex } from '../content/chunk-index.js';
import { bytesIn, ContentReader, type Gathered } from '../content/reader.js';
import { openRecordJournal } from '../content/record-table.js';
import type { Vault } from '../content/vault.js';
import { SetAside } from '../migration/set-aside.js';
import { ComputerError } from '../protocol/errors.js';
import { damaged } from '../stores/object-store.js';
import type { Address, StoredContent } from '../wire/chunks.js';
import { hashOf } from '../wire/files.js';
import { decodeListing } from '../wire/trees.js';
import type { Version } from '../workspace/stored/facts.js';
import { openRootJournal } from '../workspace/stored/journal.js';
import { keysOfRoot, rootRecord } from '../workspace/stored/registry.js';
import type { Attributes, Bytes, Folder } from './folder.js';
import type { ExportReport } from './report.js';

const LINK_BYTES_MAX = 4 * KiB;
const SLUG_CHARACTERS_MAX = 64;

/** A content, and its place as the names that lead to it from the target directory. */
type Item = StoredContent & Attributes & { names: string[] };

/** Writes one User's files below the directory `name`, which is made only if there is anything to write. */
export class UserExport {
  readonly #vault: Vault;
  readonly #reader: ContentReader;
  readonly #target: Folder;
  readonly #name: string;
  readonly #report: ExportReport;

  constructor(vault: Vault, target: Folder, name: string, report: ExportReport) {
    this.#vault = vault;
    this.#reader = new ContentReader(vault, new ChunkIndex(vault));
    this.#target = target;
    this.#name = name;
    this.#report = report;
  }

  /** The current files and the open conflicts, the forks' too. */
  async roots(): Promise<void> {
    const { store, prefix } = this.#vault;
    for (const space of [prefix, ...(await store.folders(`${prefix}forks/`))]) {
      const top = space === prefix ? [this.#name] : [this.#name, 'forks', basename(space)];
      for (const journal of await store.folders(`${space}journals/`)) await this.#root(space, basename(journal), top);
    }
  }

  async checkpoint({ home, workspace, entries, bytes }: StoredCheckpoint): Promise<void> {
    const top = [this.#name, 'checkpoint'];
    // Many directories can share one listing, so a few listings from a hostile guest could expand to any number of files.
    const room = { entries, bytes };
    let level: Item[] = [
      { ...home, names: [...top, 'home'] },
      { ...workspace, names: [...top, 'workspace'] },
    ];
    await this.#write(level);
    while (level.length > 0) {
      const next: Item[] = [];
      for await (const [{ names }, listing] of this.#read(level.filter(({ type }) => type === 'directory'))) {
        const found = await this.#report.attempt(names.join('/'), async () => decodeListing(await buffer(listing)));
        for (const entry of found ?? []) {
          next.push({ ...entry, names: [...names, entry.name] });
          if (entry.type !== 'directory') room.bytes -= entry.size;
          if (--room.entries >= 0 && room.bytes >= 0) continue;
          this.#report.damage.push({ path: top.join('/'), detail: 'It holds more than its record says.' });
          return;
        }
      }
      await this.#write(next);
      level = next;
    }
  }

  /** Oldest first. None if their journal is damaged. */
  async checkpoints(): Promise<StoredCheckpoint[]> {
    const journal = openRecordJournal(this.#vault, `${this.#vault.prefix}checkpoints/`);
    await this.#report.attempt(`${this.#name}/checkpoint`, () => journal.refresh());
    return [...journal.catalogue.records.values()].map(({ record }) => storedCheckpoint.parse(record));
  }

  /** The objects of format 1 that damage kept from being converted, under the keys that they had. */
  async unconverted(): Promise<void> {
    const setAside = new SetAside(this.#vault);
    for (const object of await setAside.list()) {
      const names = [this.#name, 'unconverted', ...object.key.slice(this.#vault.prefix.length).split('/')];
      await this.#place({ type: 'file', size: object.size, mode: 0o600, names }, setAside.read(object));
    }
  }

  async #root(space: string, storedName: string, top: string[]): Promise<void> {
    const keys = keysOfRoot(space, storedName);
    const journal = openRootJournal(this.#vault, keys.journal);
    // An erased journal may leave its empty folder.
    if ((await this.#vault.store.list(keys.journal)).length === 0) return;
    const name =
      (await this.#report.attempt([...top, 'roots', storedName].join('/'), () => this.#nameOfRoot(keys.record))) ??
      storedName;
    await this.#report.attempt([...top, 'roots', name].join('/'), () => journal.refresh());
    const itemsOf = ({ path, content, modifiedAtMs, writtenAt }: Version, ...above: string[]): Item[] => {
      const names = [...top, ...above, ...path.split('/')];
      return content ? [{ ...content, modifiedAtMs: modifiedAtMs ?? Date.parse(writtenAt), names }] : [];
    };
    const { current, openConflicts } = journal.catalogue;
    await this.#write([
      ...[...current.values()].flatMap((version) => itemsOf(version, 'roots', name)),
      ...[...openConflicts].flatMap(([generationId, version]) => itemsOf(version, 'conflicts', name, generationId)),
    ]);
  }

  /** A root's key is unique, but has only a digest of any ids besides the Bot's. */
  async #nameOfRoot(recordKey: string): Promise<string> {
    const record = await this.#vault.readJson(recordKey, rootRecord);
    if (!record) throw damaged(recordKey);
    const { projectId = '', packageId = '', rootId = '' } = record.root;
    const slug = slugOf(`${projectId} ${packageId} ${rootId}`, SLUG_CHARACTERS_MAX);
    return slug ? `${record.key}.${slug}` : record.key;
  }

  async #write(items: Item[]): Promise<void> {
    for (const item of items.filter(({ type }) => type === 'directory'))
      await this.#report.attempt(item.names.join('/'), () => this.#target.folder(item.names, item));
    for await (const [item, bytes] of this.#read(items.filter(({ type }) => type !== 'directory')))
      await this.#place(item, bytes);
  }

  #place(item: Omit<Item, 'hash'>, bytes: Bytes): Promise<void> {
    const [above, name = ''] = [item.names.slice(0, -1), item.names.at(-1)];
    return this.#report.attempt(item.names.join('/'), async () => {
      if (item.type === 'symlink' && item.size > LINK_BYTES_MAX)
        throw new ComputerError('provider-failure', 'No link can have so long a target.');
      const folder = await this.#target.folder(above);
      await (item.type === 'symlink' ? folder.link(name, bytes, item) : folder.file(name, bytes, item));
      this.#report.files++;
      this.#report.bytes += item.size;
    });
  }

  /** Yields each item with its bytes, which throw if they are damaged. Small items share their requests. */
  async *#read(items: Item[]): AsyncGenerator<[Item, Bytes]> {
    for (const batch of inBatches(items, { sizeOf })) {
      const gathered = await this.#reader.gather(
        batch.flatMap(({ hash, size, chunks }) => (size && !chunks ? hash : [])),
      );
      for (const item of batch) yield [item, item.chunks ? this.#reader.checked(item) : checkedIn(gathered, item)];
    }
  }
}

async function* checkedIn(gathered: Gathered, { hash, size }: Address): Bytes {
  if (size === 0) return;
  const bytes = bytesIn(gathered, hash);
  if (hashOf(bytes) !== hash) throw new ComputerError('provider-failure', 'The stored bytes do not have their hash.');
  yield bytes;
}
