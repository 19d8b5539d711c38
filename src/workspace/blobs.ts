import { createHash } from 'node:crypto';
import { ComputerError } from '../protocol/errors.js';
import { userPrefix } from '../stores/format.js';
import type { ByteRange, ObjectStore } from '../stores/object-store.js';
import type { Content } from '../wire/files.js';

/** One User's file contents, each under its SHA-256. */
export class Blobs {
  readonly #store: ObjectStore;
  readonly #prefix: string;

  constructor(store: ObjectStore, userId: string) {
    this.#store = store;
    this.#prefix = `${userPrefix(userId)}blobs/`;
  }

  /**
   * Makes sure that the content is stored, fetching it only if it is not. The hash is only a claim until the bytes have
   * been hashed here. If they differ, the file has changed since: that is a `conflict`, and nothing is stored.
   */
  async ensure({ hash, size }: Content, fetch: () => AsyncIterable<Uint8Array>): Promise<void> {
    if (size === 0 || (await this.#store.has(this.#prefix + hash))) return;
    async function* verified() {
      const actual = createHash('sha256');
      let received = 0;
      for await (const chunk of fetch()) {
        received += chunk.length;
        if (received > size) break;
        actual.update(chunk);
        yield chunk;
      }
      if (received !== size || actual.digest('hex') !== hash)
        throw new ComputerError('conflict', 'it changed during the sync');
    }
    await this.#store.put(this.#prefix + hash, verified());
  }

  async *read({ hash, size }: Content, range?: ByteRange): AsyncGenerator<Uint8Array> {
    if (size === 0) return;
    const body = await this.#store.read(this.#prefix + hash, range);
    if (!body) throw new ComputerError('provider-failure', `The store has lost the blob ${hash}.`);
    yield* body;
  }
}
