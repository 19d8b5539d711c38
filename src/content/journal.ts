import { inParallel, Mutex } from '../base/async.js';
import { ComputerError } from '../protocol/errors.js';
import { numbered, numberOf } from '../stores/format.js';
import { damaged, type ObjectStore, readWhole } from '../stores/object-store.js';
import { displaced, type OwnerEpoch } from '../stores/ownership.js';
import type { Page, PageFormat } from './pages.js';
import type { Vault } from './vault.js';

/** After this many entries a snapshot replaces them. */
const ENTRIES_PER_SNAPSHOT = 256;

/** A write gives up after losing this many races for the next entry. */
const ATTEMPTS_MAX = 50;

const REQUEST_WIDTH = 16;

type Folder = 'entries' | 'snapshots';

/** The right to write. `confirm` resolves to the owner's epoch, or throws if the owner has been displaced. */
export type Writer = Pick<OwnerEpoch, 'confirm'>;

/** What a journal's pages add up to. */
export interface Summary<Fact> {
  /** The highest owner epoch of any page. */
  epoch: number;
  apply(page: Page<Fact>): void;
  /** Whether an entry with these facts is known to have been applied. */
  includes(facts: Fact[]): boolean;
  /** All of it as a single page. */
  snapshot(): Page<Fact>;
}

interface JournalOptions<Fact, Catalogue> {
  vault: Vault;
  prefix: string;
  format: PageFormat<Fact>;
  newCatalogue(): Catalogue;
  entriesPerSnapshot?: number;
}

/**
 * A history in the store, such as a root's. It consists of numbered entries, each written only if its number is free, and
 * of snapshots that replace them. Any number of `Journal` objects, in any number of processes, may share a prefix.
 */
export class Journal<Fact, Catalogue extends Summary<Fact>> {
  /** As of the last refresh or write. */
  catalogue: Catalogue;
  /**
   * True if the catalogue may lack one of this daemon's own writes: either the journal was never read, or a write's
   * outcome is unknown.
   */
  isDoubtful = true;
  readonly #options: JournalOptions<Fact, Catalogue>;
  readonly #store: ObjectStore;
  readonly #prefix: string;
  readonly #mutex = new Mutex();
  readonly #compactions = new Mutex();
  #snapshot = 0;
  #head = 0;

  constructor(options: JournalOptions<Fact, Catalogue>) {
    this.#options = options;
    this.#store = options.vault.store;
    this.#prefix = options.prefix;
    this.catalogue = options.newCatalogue();
  }

  refresh(): Promise<void> {
    return this.#mutex.run(async () => void (await this.#catchUp()));
  }

  /**
   * `compose` returns the facts to write as entry number `entry`, given the current catalogue, or undefined to write
   * nothing. Resolves to the facts once they are durable. If it rejects, they may have been written all the same.
   */
  append(
    writer: Writer,
    compose: (catalogue: Catalogue, entry: number) => Fact[] | undefined,
  ): Promise<Fact[] | undefined> {
    const { entriesPerSnapshot = ENTRIES_PER_SNAPSHOT } = this.#options;
    return this.#mutex.run(async () => {
      for (let attempt = 0; attempt < ATTEMPTS_MAX; attempt++) {
        if (this.isDoubtful) await this.#catchUp();
        const epoch = await writer.confirm();
        // An old owner may stall between confirming its claim and writing. This check stops it from writing after a
        // newer owner's entry, however long the stall was.
        if (this.catalogue.epoch > epoch) throw displaced();
        const facts = compose(this.catalogue, this.#head + 1);
        if (!facts) return undefined;
        if (!(await this.#write({ epoch, facts }))) continue;
        // The entry is durable even if compaction fails, and a later write compacts again.
        if (this.#head - this.#snapshot >= entriesPerSnapshot) this.compact().catch(() => {});
        return facts;
      }
      throw contended();
    });
  }

  /** Replaces the entries by a snapshot. Writes go on meanwhile. */
  compact(): Promise<void> {
    const number = this.#head;
    if (number === this.#snapshot) return this.settled();
    const page = this.catalogue.snapshot();
    this.#snapshot = number;
    return this.#compactions.run(async () => {
      const key = this.#keyOf('snapshots', number);
      await this.#create(key, page);
      const passed = (await this.#store.list(this.#prefix)).filter(
        (old) => numberOf(old.key) <= number && old.key !== key,
      );
      await inParallel(passed, REQUEST_WIDTH, (old) => this.#store.delete(old.key));
    });
  }

  /** Deletes the entries from the newest back, and then the snapshots, so that an interruption leaves no gap. */
  async erase(): Promise<void> {
    await this.settled();
    const keys = (await this.#store.list(this.#prefix)).map(({ key }) => key);
    const isEntry = (key: string) => key.startsWith(`${this.#prefix}entries/`);
    for (const key of [...keys.filter(isEntry).reverse(), ...keys.filter((one) => !isEntry(one))])
      await this.#store.delete(key);
  }

  /** Resolves when the writes that have begun have ended. */
  async settled(): Promise<void> {
    await this.#mutex.run(async () => {});
    await this.#compactions.run(async () => {});
  }

  /**
   * Writes the next entry, and resolves to whether it is in the journal.
   *
   * The store's reply does not settle that. A write that reports failure may have landed and lost its reply. A write
   * that reports success may have reused a number that compaction had freed. So the journal is read back in both cases.
   */
  async #write(page: Page<Fact>): Promise<boolean> {
    this.isDoubtful = true;
    const outcome = await this.#create(this.#keyOf('entries', this.#head + 1), page).then(
      (created) => ({ created }),
      (error: unknown) => ({ error }),
    );
    const applied = await this.#catchUp('created' in outcome && outcome.created ? page : undefined);
    if (applied.includes(page) || this.catalogue.includes(page.facts)) return true;
    if ('created' in outcome) return false;
    this.isDoubtful = true;
    throw outcome.error;
  }

  /**
   * Brings the catalogue up to date, and resolves to the entries that were applied. `own` is an entry that was just
   * written. No entry is applied until a listing shows that no snapshot has superseded it.
   */
  async #catchUp(own?: Page<Fact>): Promise<Page<Fact>[]> {
    let base: { number: number; page?: Page<Fact> } | undefined;
    let entries = own ? [own] : [];
    let wanted: number | undefined;
    let missing: string | undefined;
    for (let attempt = 0; attempt < ATTEMPTS_MAX; attempt++) {
      const start = base?.number ?? this.#head;
      const { snapshot, last, hasStart } = await this.#extent(start);
      wanted ??= last;
      if (snapshot <= start && !hasStart) {
        // The journal was purged, or replaced by an older copy. Our entry would follow a gap there, so it is deleted,
        // and the journal is read from the start.
        if (own && !base) await this.#store.delete(this.#keyOf('entries', start + 1));
        [base, entries, wanted, missing] = [{ number: 0 }, [], undefined, undefined];
        continue;
      }
      if (snapshot > start) {
        const page = await this.#read('snapshots', snapshot);
        [base, entries, wanted, missing] = [{ number: page ? snapshot : 0, page }, [], last, undefined];
        if (!page) continue;
      } else if (missing) throw damaged(missing);
      else if (start + entries.length >= Math.min(wanted, last)) {
        if (base) this.catalogue = this.#options.newCatalogue();
        for (const page of [...(base?.page ? [base.page] : []), ...entries]) this.catalogue.apply(page);
        this.#snapshot = base ? base.number : Math.max(this.#snapshot, snapshot);
        this.#head = start + entries.length;
        this.isDoubtful = false;
        return entries;
      }

      const first = (base?.number ?? start) + entries.length + 1;
      const found = await this.#readEntries(first, last);
      entries = [...entries, ...found];
      // A missing entry may just have been compacted away. The next listing shows whether it was.
      if (first + found.length <= last) missing = this.#keyOf('entries', first + found.length);
    }
    throw contended();
  }

  /** The numbers of the newest snapshot and the newest page, and whether the page `start` is there. */
  async #extent(start: number): Promise<{ snapshot: number; last: number; hasStart: boolean }> {
    const objects = await this.#store.list(this.#prefix, this.#keyOf('entries', Math.max(0, start - 1)));
    const highest = (folder: Folder) =>
      numberOf(objects.findLast(({ key }) => key.startsWith(this.#prefix + folder))?.key ?? '0.sealed');
    return {
      snapshot: highest('snapshots'),
      last: Math.max(highest('snapshots'), highest('entries')),
      hasStart: start === 0 || objects.some(({ key }) => numberOf(key) === start),
    };
  }

  /** Reads the entries from `first` to `last`, but returns only those before the first gap. */
  async #readEntries(first: number, last: number): Promise<Page<Fact>[]> {
    const pages = Array.from({ length: Math.max(0, last - first + 1) }, (): Page<Fact> | undefined => undefined);
    await inParallel(pages.keys(), REQUEST_WIDTH, async (index) => {
      pages[index] = await this.#read('entries', first + index);
    });
    const gap = pages.indexOf(undefined);
    return pages.slice(0, gap < 0 ? undefined : gap).filter((page) => page !== undefined);
  }

  async #read(folder: Folder, number: number): Promise<Page<Fact> | undefined> {
    const key = this.#keyOf(folder, number);
    const body = await readWhole(this.#store, key);
    return body && this.#options.format.decode(this.#options.vault, key, body);
  }

  async #create(key: string, page: Page<Fact>): Promise<boolean> {
    return this.#store.create(key, await this.#options.format.encode(this.#options.vault, key, page));
  }

  #keyOf(folder: Folder, number: number): string {
    return `${this.#prefix}${folder}/${numbered(number)}.sealed`;
  }
}

function contended(): ComputerError {
  return new ComputerError('provider-unavailable', 'Other writers keep changing this journal.');
}
