import { inParallel } from '../protocol/async.js';
import { root } from '../protocol/methods/workspace.js';
import { userPrefix } from '../stores/format.js';
import { type ObjectStore, readJson, toJson } from '../stores/object-store.js';
import { Blobs } from './blobs.js';
import { Journal } from './journal.js';
import { addressOf, type RootAddress } from './layout.js';

/** Journals kept in memory. Past this the least recently used is dropped, and read again when it is next needed. */
const JOURNALS_CACHED_MAX = 512;

const PURGE_WIDTH = 8;

/** Where each User's roots are in the store. */
export class StoredRoots {
  readonly #store: ObjectStore;
  readonly #journals = new Map<string, Journal>();

  constructor(store: ObjectStore) {
    this.#store = store;
  }

  blobs(userId: string): Blobs {
    return new Blobs(this.#store, userId);
  }

  journal(userId: string, { key }: RootAddress): Journal {
    const prefix = `${userPrefix(userId)}journals/${key}/`;
    const journal = this.#journals.get(prefix) ?? new Journal(this.#store, prefix);
    this.#journals.delete(prefix);
    this.#journals.set(prefix, journal);
    const [oldest] = this.#journals.keys();
    if (oldest && this.#journals.size > JOURNALS_CACHED_MAX) this.#journals.delete(oldest);
    return journal;
  }

  /** Records that the root exists, so that a daemon with nothing but the store finds it. */
  async register(userId: string, address: RootAddress): Promise<void> {
    const key = `${userPrefix(userId)}roots/${address.key}.json`;
    if (!(await this.#store.has(key))) await this.#store.create(key, toJson(address.root));
  }

  async list(userId: string): Promise<RootAddress[]> {
    const keys = await this.#store.list(`${userPrefix(userId)}roots/`);
    const roots = await Promise.all(keys.map((key) => readJson(this.#store, key, root)));
    return roots.flatMap((found) => (found ? [addressOf(found)] : []));
  }

  /** Journals go before blobs, and each from its end, so a purge that is cut short leaves no version without its bytes. */
  async purge(userId: string): Promise<void> {
    const prefix = userPrefix(userId);
    const remove = (key: string) => this.#store.delete(key);
    try {
      const keys = await this.#store.list(`${prefix}journals/`);
      const isEntry = (key: string) => key.includes('/entries/');
      await inParallel([...keys.filter(isEntry).reverse(), ...keys.filter((key) => !isEntry(key))], 1, remove);
    } finally {
      for (const cached of this.#journals.keys()) if (cached.startsWith(prefix)) this.#journals.delete(cached);
    }
    for (const folder of ['roots/', 'blobs/'])
      await inParallel(await this.#store.list(prefix + folder), PURGE_WIDTH, remove);
  }
}
