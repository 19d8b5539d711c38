/**
 * Encrypted copies of the objects of format 1 that damage kept from being converted. They lie among the User's content,
 * so a purge deletes them, but no collection does.
 */
import * as z from 'zod';
import { ByteReader } from '../base/byte-reader.js';
import { MiB } from '../base/units.js';
import type { Vault } from '../content/vault.js';
import { ignoring } from '../protocol/errors.js';
import { numbered } from '../stores/format.js';
import { type ByteRange, damaged, readWhole, type StoredObject } from '../stores/object-store.js';

const PIECE_BYTES = 4 * MiB;
const HEAD = 'head';

const head = z.object({ key: z.string(), size: z.int() });

export class SetAside {
  readonly #vault: Vault;
  readonly #prefix: string;

  constructor(vault: Vault) {
    this.#vault = vault;
    this.#prefix = `${vault.prefix}content/unconverted/`;
  }

  /** The keys and sizes that the objects had. */
  async list(): Promise<StoredObject[]> {
    const objects: StoredObject[] = [];
    for (const { key } of await this.#vault.store.list(this.#prefix)) {
      const found = key.endsWith(HEAD) && (await this.#vault.readJson(key, head).catch(ignoring('provider-failure')));
      if (found) objects.push(found);
    }
    return objects;
  }

  /** The head is written last, so a copy that was cut short is not listed. */
  async add(key: string, write: (key: string, body: Uint8Array) => Promise<void>): Promise<void> {
    const body = await this.#vault.store.read(key);
    if (!body) return;
    const writeChecked = async (part: string, plain: Uint8Array) => {
      const copy = this.#keyOf(key, part);
      await write(copy, this.#vault.seal(plain, copy));
      await this.#open(copy);
    };
    const reader = new ByteReader(body);
    try {
      for (let index = 0; ; index++) {
        const piece = await reader.read(PIECE_BYTES);
        if (piece.length === 0) break;
        await writeChecked(numbered(index), piece);
      }
    } finally {
      await reader.close();
    }
    await writeChecked(HEAD, Buffer.from(JSON.stringify({ key, size: reader.position })));
  }

  async *read({ key, size }: StoredObject, range: ByteRange = { offset: 0, length: size }): AsyncGenerator<Uint8Array> {
    const end = Math.min(size, range.offset + range.length);
    for (let index = Math.floor(range.offset / PIECE_BYTES); index * PIECE_BYTES < end; index++) {
      const [piece, start] = [await this.#open(this.#keyOf(key, numbered(index))), index * PIECE_BYTES];
      yield piece.subarray(Math.max(0, range.offset - start), end - start);
    }
  }

  async #open(copy: string): Promise<Buffer> {
    const sealed = await readWhole(this.#vault.store, copy);
    if (!sealed) throw damaged(copy);
    return this.#vault.open(sealed, copy);
  }

  #keyOf(key: string, part: string): string {
    return `${this.#prefix}${this.#vault.nameFor(key)}.${part}`;
  }
}
