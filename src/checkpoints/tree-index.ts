import { buffer } from 'node:stream/consumers';
import { type Blobs, SMALL_BYTES_MAX } from '../content/blobs.js';
import type { Place } from '../content/place.js';
import { damaged } from '../stores/object-store.js';
import { listing, type TreeEntry } from '../wire/trees.js';
import { inBatches } from '../workspace/batches.js';

export const KINDS = ['files', 'listings'] as const;
export type Kind = (typeof KINDS)[number];

/** An entry, and its absolute path on a Computer. */
export type Placed = TreeEntry & { path: string };

export const sizeOf = ({ size }: TreeEntry) => size;

export function childrenOf({ path }: Placed, bytes: Uint8Array): Placed[] {
  return listing
    .parse(JSON.parse(Buffer.from(bytes).toString()))
    .map((entry) => ({ ...entry, path: `${path}/${entry.name}` }));
}

/**
 * Maps the hash of each file and directory listing to its place in a blob. A listing is indexed only if everything that
 * it refers to is indexed too.
 */
export class Index {
  readonly files = new Map<string, Place>();
  readonly listings = new Map<string, Place>();
  /** The blobs that were written while this index was filled. */
  readonly written = new Set<string>();
  bytes = 0;

  constructor(readonly blobs: Blobs) {}

  note(kind: Kind, places: Iterable<Place>): void {
    for (const place of places) {
      if (!this[kind].has(place.hash)) this.bytes += place.size;
      this[kind].set(place.hash, place);
    }
  }

  merge(other: Index): void {
    for (const kind of KINDS) this.note(kind, other[kind].values());
  }

  blobNames(): Set<string> {
    return new Set(KINDS.flatMap((kind) => [...this[kind].values()].map(({ blob }) => blob)));
  }

  /** The checked bytes of one batch, in its order. */
  async *read(kind: Kind, batch: TreeEntry[]): AsyncGenerator<Uint8Array> {
    const places = batch.flatMap((entry) => (entry.size > 0 ? this.#placeOf(kind, entry) : []));
    if (places[0] && places[0].size > SMALL_BYTES_MAX) return yield* this.blobs.readChecked(places[0]);
    const found = await this.blobs.readSmall(places);
    const contents = places.map(({ hash }) => found.get(hash) ?? new Uint8Array());
    for (const content of contents) if (content instanceof Error) throw content;
    yield Buffer.concat(contents as Uint8Array[]);
  }

  /** Yields the entries of these directories, one batch of listings at a time. */
  async *children(directories: Placed[]): AsyncGenerator<Placed[]> {
    for (const batch of inBatches(directories, { sizeOf })) {
      const bytes = await buffer(this.read('listings', batch));
      let end = 0;
      yield batch.flatMap((directory) => {
        end += directory.size;
        return childrenOf(directory, bytes.subarray(end - directory.size, end));
      });
    }
  }

  /** The subset of this index that these checkpoints refer to. */
  async reachableFrom(checkpoints: { home: TreeEntry; workspace: TreeEntry }[]): Promise<Index> {
    const live = new Index(this.blobs);
    let waiting: Placed[] = [];
    const reach = (entry: Placed) => {
      const kind = entry.type === 'directory' ? 'listings' : 'files';
      if (entry.size === 0 || live[kind].has(entry.hash)) return;
      live.note(kind, [this.#placeOf(kind, entry)]);
      if (kind === 'listings') waiting.push(entry);
    };
    for (const { home, workspace } of checkpoints) for (const top of [home, workspace]) reach({ ...top, path: '' });
    while (waiting.length > 0) {
      const level = waiting;
      waiting = [];
      for await (const entries of this.children(level)) entries.forEach(reach);
    }
    return live;
  }

  #placeOf(kind: Kind, { hash, size }: TreeEntry): Place {
    const place = this[kind].get(hash);
    if (place?.size !== size) throw damaged(`${this.blobs.prefix}${hash}`);
    return place;
  }
}
