import type { Vault } from '../content/vault.js';
import { type ByteRange, damaged, type ObjectStore, type StoredObject } from '../stores/object-store.js';
import { isOld } from './format-1.js';
import { SetAside } from './set-aside.js';

/** One User's objects of format 1. An object in its old place counts before a copy that was set aside. */
export class OldObjects {
  readonly setAside: SetAside;
  inPlace: StoredObject[] = [];
  readonly #store: ObjectStore;
  readonly #prefix: string;
  #copies = new Map<string, StoredObject>();

  constructor(vault: Vault) {
    this.setAside = new SetAside(vault);
    this.#store = vault.store;
    this.#prefix = vault.prefix;
  }

  async refresh(): Promise<void> {
    this.inPlace = (await this.#store.list(this.#prefix)).filter(({ key }) => isOld(key));
    this.#copies = new Map((await this.setAside.list()).map((copy) => [copy.key, copy]));
  }

  get setAsideKeys(): string[] {
    return [...this.#copies.keys()];
  }

  /** As of the last refresh. */
  inPlaceUnder(prefix: string): string[] {
    return this.inPlace.flatMap(({ key }) => (key.startsWith(prefix) ? key : []));
  }

  /** Asks the store again. The keys are sorted. */
  async list(prefix: string): Promise<string[]> {
    const keys = [...(await this.#store.list(prefix)).map(({ key }) => key), ...this.#copies.keys()];
    return [...new Set(keys)].filter((key) => key.startsWith(prefix) && isOld(key)).sort();
  }

  /** Throws a `provider-failure` if there is no such object. */
  async *read(key: string, range?: ByteRange): AsyncGenerator<Uint8Array> {
    const copy = this.#copies.get(key);
    const body = (await this.#store.read(key, range)) ?? (copy && this.setAside.read(copy, range));
    if (!body) throw damaged(key);
    yield* body;
  }

  async readWhole(key: string, range?: ByteRange): Promise<Buffer> {
    const pieces: Uint8Array[] = [];
    for await (const piece of this.read(key, range)) pieces.push(piece);
    return Buffer.concat(pieces);
  }

  async readJson<Value>(key: string, parse: (json: unknown) => Value): Promise<Value> {
    const bytes = await this.readWhole(key);
    try {
      return parse(JSON.parse(bytes.toString()));
    } catch (cause) {
      throw damaged(key, cause);
    }
  }
}
