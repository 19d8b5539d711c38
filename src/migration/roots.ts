import { inParallel } from '../base/async.js';
import type { Vault } from '../content/vault.js';
import { type Root, root } from '../protocol/roots.js';
import { numbered, numberOf } from '../stores/format.js';
import { readWhole } from '../stores/object-store.js';
import type { Address } from '../wire/chunks.js';
import { Catalogue } from '../workspace/stored/catalogue.js';
import { openRootJournal, ROOT_PAGES } from '../workspace/stored/journal.js';
import { keysOfRoot, rootRecord } from '../workspace/stored/registry.js';
import { decodeOldPage, emptyOldPage, type OldPage, type RootName } from './format-1.js';
import type { OldContents } from './old-contents.js';
import type { OldObjects } from './old-objects.js';

const REQUEST_WIDTH = 16;

/** No journal can read this entry, so the root answers `unavailable` and stops collection. A snapshot supersedes it. */
const PLACEHOLDER = Buffer.from('The journal of this root was damaged in store format 1. The log says where.\n');

/** Converts one root. Its whole journal becomes one snapshot, and it counts as converted once that exists. */
export class RootConversion {
  readonly catalogue = new Catalogue();
  readonly #vault: Vault;
  readonly #objects: OldObjects;
  readonly #key: string;
  readonly #old: ReturnType<typeof keysOfRoot>;
  readonly #new: ReturnType<typeof keysOfRoot>;
  readonly #placeholder: string;
  #head = 0;

  constructor(vault: Vault, objects: OldObjects, { space, key }: RootName) {
    this.#vault = vault;
    this.#objects = objects;
    this.#key = key;
    this.#old = { record: `${space}roots/${key}.json`, journal: `${space}journals/${key}/` };
    this.#new = keysOfRoot(space, vault.nameFor(key));
    this.#placeholder = `${this.#new.journal}entries/${numbered(1)}.sealed`;
  }

  get keysInPlace(): string[] {
    return [this.#old.record, this.#old.journal].flatMap((prefix) => this.#objects.inPlaceUnder(prefix));
  }

  /** A root that is only set aside, and has no placeholder, was discarded with its fork. */
  async isDue(): Promise<boolean> {
    const { store } = this.#vault;
    const pages = await store.list(this.#new.journal);
    if (pages.length === 0) return this.keysInPlace.length > 0;
    return pages.length === 1 && (await readWhole(store, this.#placeholder))?.equals(PLACEHOLDER) === true;
  }

  /**
   * A daemon of format 1 may have checked its claim and not yet written. Either its entry is there by now, or this empty
   * one takes the number that it needs.
   */
  async fence(epoch: number): Promise<void> {
    const last = (await this.#objects.list(this.#old.journal)).reduce((most, key) => Math.max(most, numberOf(key)), 0);
    for (let number = last + 1; !(await this.#vault.store.create(this.#oldKeyOf(number), emptyOldPage(epoch))); )
      number++;
  }

  /** Resolves to the root's kind and ids. Throws a `provider-failure` that names the object, if one is damaged. */
  readRecord(): Promise<Root> {
    return this.#objects.readJson(this.#old.record, root.parse);
  }

  /** Throws as `readRecord` does. */
  async readJournal(contents: OldContents): Promise<void> {
    const listed = await this.#objects.list(this.#old.journal);
    const snapshot = listed.findLast((key) => key.startsWith(`${this.#old.journal}snapshots/`));
    const start = snapshot ? numberOf(snapshot) : 0;
    this.#head = listed.reduce((most, key) => Math.max(most, numberOf(key)), 0);
    const keys = Array.from({ length: this.#head - start }, (_, index) => this.#oldKeyOf(start + index + 1));
    const pages: OldPage[] = [];
    await inParallel((snapshot ? [snapshot, ...keys] : keys).entries(), REQUEST_WIDTH, async ([index, key]) => {
      pages[index] = decodeOldPage(key, await this.#objects.readWhole(key));
    });
    for (const { epoch, facts } of pages) {
      for (const fact of facts) if (fact.is === 'place') contents.note(`${this.#vault.prefix}blobs/`, fact);
      this.catalogue.apply({ epoch, facts: facts.filter((fact) => fact.is !== 'place') });
    }
  }

  /** A daemon of format 1 cannot read this record, so from now on it fails even if it claims the User again. */
  async writeRecord(root: Root): Promise<void> {
    const { record } = this.#new;
    await this.#vault.store.create(record, this.#vault.sealJson({ key: this.#key, root }, record));
  }

  async writePlaceholder(): Promise<void> {
    await this.#vault.store.create(this.#placeholder, PLACEHOLDER);
  }

  /** A version whose bytes are lost keeps its hash, and so stays damaged. */
  async writeSnapshot(addresses: ReadonlyMap<string, Address>): Promise<void> {
    const { epoch, facts } = this.catalogue.snapshot();
    const converted = facts.map((fact) =>
      fact.is === 'version' && fact.content
        ? { ...fact, content: { ...fact.content, chunks: addresses.get(fact.content.hash)?.chunks } }
        : fact,
    );
    const key = `${this.#new.journal}snapshots/${numbered(this.#head)}.sealed`;
    await this.#vault.store.create(key, await ROOT_PAGES.encode(this.#vault, key, { epoch, facts: converted }));
  }

  /** Throws unless the new record and journal can be read. Being encrypted, they cannot be read and yet differ. */
  async readBack(): Promise<void> {
    await this.#vault.readJson(this.#new.record, rootRecord);
    await openRootJournal(this.#vault, this.#new.journal).refresh();
  }

  #oldKeyOf(entry: number): string {
    return `${this.#old.journal}entries/${numbered(entry)}.jsonl`;
  }
}
