import { type Chunk, decodeNode, type StoredContent } from '../wire/chunks.js';
import { inBatches } from './batches.js';
import { readListings } from './listings.js';
import { bytesIn, type ContentReader } from './reader.js';

/** What keeps chunks alive. A directory that is not empty stands for its listing and all that is in it. */
export type Reference = Omit<StoredContent, 'mode'>;

/** The chunks that some contents need. Adding more contents reads only the lists and listings that are new. */
export class Reach {
  /** By hash. */
  readonly chunks = new Set<string>();
  /** The size of the distinct chunks that lists have named. */
  listedBytes = 0;
  readonly #reader: ContentReader;
  /** The same bytes may be a file, a node and a listing. So what was read as which is remembered apart. */
  readonly #nodes = new Set<string>();
  readonly #listings = new Set<string>();

  constructor(reader: ContentReader) {
    this.#reader = reader;
  }

  /** Throws if a list or a listing cannot be read, since any chunk might then be needed. */
  async add(references: Iterable<Reference>): Promise<void> {
    const waiting = { nodes: [] as string[], listings: [] as Reference[] };
    const noteNode = (hash: string) => {
      this.chunks.add(hash);
      if (!this.#nodes.has(hash)) waiting.nodes.push(hash);
      this.#nodes.add(hash);
    };
    const note = (reference: Reference) => {
      const { type, hash, size, chunks } = reference;
      if (size === 0) return;
      if (chunks) noteNode(chunks);
      else this.chunks.add(hash);
      if (type !== 'directory' || this.#listings.has(chunks ?? hash)) return;
      this.#listings.add(chunks ?? hash);
      waiting.listings.push(reference);
    };
    for (const reference of references) note(reference);
    while (waiting.listings.length > 0)
      for await (const batch of readListings(this.#reader, waiting.listings.splice(0)))
        for (const [, entries] of batch) entries.forEach(note);
    while (waiting.nodes.length > 0) {
      for (const batch of inBatches(waiting.nodes.splice(0))) {
        const gathered = await this.#reader.gather(batch);
        for (const { height, entries } of batch.map((hash) => decodeNode(bytesIn(gathered, hash))))
          for (const chunk of entries) height > 0 ? noteNode(chunk.hash) : this.#noteListed(chunk);
      }
    }
  }

  #noteListed({ hash, size }: Chunk): void {
    if (!this.chunks.has(hash)) this.listedBytes += size;
    this.chunks.add(hash);
  }
}
