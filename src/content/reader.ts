import { createHash } from 'node:crypto';
import { inParallel } from '../base/async.js';
import { ComputerError, codeOf } from '../protocol/errors.js';
import type { ByteRange } from '../stores/object-store.js';
import { type Address, type Chunk, decodeNode } from '../wire/chunks.js';
import { type Blob, blobsPrefix, LostContent, type Place, readPlaces } from './blob.js';
import type { ChunkIndex } from './chunk-index.js';
import type { Vault } from './vault.js';

const READ_WIDTH = 4;

/** The bytes of each chunk, by its hash, or the reason why the store cannot give them. */
export type Gathered = Map<string, Uint8Array | ComputerError>;

export function bytesIn(gathered: Gathered, hash: string): Uint8Array {
  const bytes = gathered.get(hash) ?? new Uint8Array();
  if (bytes instanceof Error) throw bytes;
  return bytes;
}

/** Reads a User's contents. It follows a chunk that a collector, in any daemon, moves meanwhile. */
export class ContentReader {
  readonly #vault: Vault;
  readonly #index: ChunkIndex;

  constructor(vault: Vault, index: ChunkIndex) {
    this.#vault = vault;
    this.#index = index;
  }

  /** Reads these chunks into memory, with one request for each blob. It tries every copy of a chunk before it gives up. */
  async gather(hashes: Iterable<string>): Promise<Gathered> {
    const gathered: Gathered = new Map();
    const [left, tried] = [new Set(hashes), new Set<Place>()];
    if (left.size > 0) await this.#index.load();
    for (let isFresh = false; left.size > 0; ) {
      const places = [...left].flatMap((hash) => this.#index.placesOf(hash).find((place) => !tried.has(place)) ?? []);
      if (places.length === 0 && isFresh) break;
      isFresh = places.length === 0;
      if (isFresh) await this.#index.refresh();
      for (const place of places) tried.add(place);
      await inParallel(byBlob(places), READ_WIDTH, async (inBlob) => {
        for await (const [{ hash }, bytes] of this.#read(inBlob)) {
          // A copy, since a few wanted bytes should not keep a whole frame in memory.
          gathered.set(hash, bytes instanceof Error ? bytes : Buffer.from(bytes));
          if (!(bytes instanceof Error)) left.delete(hash);
        }
      });
    }
    for (const hash of left)
      if (!gathered.has(hash))
        gathered.set(
          hash,
          new LostContent(blobsPrefix(this.#vault), 'The store has lost a blob with some of its bytes.'),
        );
    return gathered;
  }

  /** A content's bytes, or a range of them. The guest checks the hash of what it is sent; other callers need `checked`. */
  async *stream(address: Address, range: ByteRange = { offset: 0, length: address.size }): AsyncGenerator<Uint8Array> {
    const end = Math.min(address.size, range.offset + range.length);
    if (end <= range.offset) return;
    const { chunks, start } = await this.#chunksOf(address, range.offset, end);
    let position = start;
    for await (const bytes of this.#streamChunks(chunks)) {
      yield bytes.subarray(Math.max(0, range.offset - position), end - position);
      position += bytes.length;
    }
  }

  /** Throws at the end if the bytes do not have the content's hash. */
  async *checked(address: Address): AsyncGenerator<Uint8Array> {
    const actual = createHash('sha256');
    for await (const bytes of this.stream(address)) {
      actual.update(bytes);
      yield bytes;
    }
    if (actual.digest('hex') !== address.hash)
      throw new ComputerError('provider-failure', 'The stored bytes do not have the hash that the Computer gave them.');
  }

  /** Reads a batch. If it has one large content, that is streamed. The others are yielded as one piece. */
  async *batch(addresses: Address[]): AsyncGenerator<Uint8Array> {
    const [first] = addresses;
    if (first?.chunks) return yield* this.stream(first);
    const hashes = addresses.flatMap(({ hash, size }) => (size > 0 ? hash : []));
    const gathered = await this.gather(hashes);
    yield Buffer.concat(hashes.map((hash) => bytesIn(gathered, hash)));
  }

  /** The chunks that cover the bytes from `from` to `to`, and where the first of them starts. */
  async #chunksOf(address: Address, from: number, to: number): Promise<{ chunks: Chunk[]; start: number }> {
    let [level, start] = [[{ hash: address.chunks ?? address.hash, size: address.size }], 0];
    for (let isList = address.chunks !== undefined; isList; ) {
      const gathered = await this.gather(level.map(({ hash }) => hash));
      const nodes = level.map(({ hash }) => decodeNode(bytesIn(gathered, hash)));
      let end = start;
      level = nodes
        .flatMap(({ entries }) => entries)
        .filter(({ size }) => {
          end += size;
          if (end <= from) start = end;
          return end > from && end - size < to;
        });
      isList = nodes.some(({ height }) => height > 0);
    }
    return { chunks: level, start };
  }

  /** Chunks that lie one after the other in a blob share a request, and only one frame is in memory at a time. */
  async *#streamChunks(chunks: Chunk[]): AsyncGenerator<Uint8Array> {
    await this.#index.load();
    for (let next = 0; next < chunks.length; ) {
      const run = this.#runFrom(chunks, next);
      const end = next + run.length;
      for await (const [, bytes] of this.#read(run)) {
        if (bytes instanceof Error) break;
        yield bytes;
        next++;
      }
      const failed = (run.length === 0 || next < end) && chunks[next++];
      if (failed) yield bytesIn(await this.gather([failed.hash]), failed.hash);
    }
  }

  #runFrom(chunks: Chunk[], first: number): Place[] {
    const run: Place[] = [];
    for (let at = first; at < chunks.length; at++) {
      const last = run.at(-1)?.frame;
      const place = this.#index
        .placesOf((chunks[at] as Chunk).hash)
        .find(({ frame }) => !last || frame === last || frame === last.blob.frames[last.index + 1]);
      if (!place) break;
      run.push(place);
    }
    return run;
  }

  async *#read(places: Place[]): AsyncGenerator<[Place, Uint8Array | ComputerError]> {
    try {
      for await (const [place, bytes] of readPlaces(this.#vault, places)) {
        if (bytes instanceof Error) this.#index.noteDamage(place.frame.blob.key);
        yield [place, bytes];
      }
    } catch (error) {
      // A blob that is deleted during the request makes the store seem to fail.
      const [first] = places;
      if (codeOf(error) !== 'provider-unavailable' || !first || !this.#index.isCondemned(first.frame.blob)) throw error;
      if (await this.#vault.store.has(first.frame.blob.key)) throw error;
    }
  }
}

/** The places of each blob, in the order of their frames. */
function byBlob(places: Place[]): Iterable<Place[]> {
  const groups = new Map<Blob, Place[]>();
  for (const place of places.toSorted((a, b) => a.frame.index - b.frame.index)) {
    if (!groups.has(place.frame.blob)) groups.set(place.frame.blob, []);
    groups.get(place.frame.blob)?.push(place);
  }
  return groups.values();
}
