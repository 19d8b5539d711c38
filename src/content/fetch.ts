/** Copies files from a Computer into an upload. Only chunks that the store lacks are sent, and each is hashed here. */
import { LRUCache } from 'lru-cache';
import { ByteReader } from '../base/byte-reader.js';
import { ByteSink } from '../base/byte-sink.js';
import {
  type Address,
  type Chunk,
  decodeChunks,
  ENTRY_BYTES,
  type FileRange,
  type HashedFile,
  sizeOfAll,
} from '../wire/chunks.js';
import { CHUNK_BYTES_MAX, CHUNK_BYTES_MIN, UNCUT_BYTES_MAX } from '../wire/cutting.js';
import { hashOf } from '../wire/files.js';
import { inBatches } from './batches.js';
import type { Upload } from './upload.js';

/** A tail in more pieces than this is stored whole again, so that reading it takes few requests. */
const TAIL_PIECES_MAX = 64;
const TAILS_KEPT_MAX = 256;

/** Files on a Computer. */
export interface Source {
  /** The ranges back to back. What a file no longer has is padded with zeros. */
  read(ranges: FileRange[]): AsyncIterable<Uint8Array>;
  /** The file's chunks, encoded. Nothing, if the file has changed since it was hashed. */
  cut(file: HashedFile): AsyncIterable<Uint8Array>;
}

/**
 * Remembers in which pieces the last chunk of each growing file was stored. An append then adds only a piece, although it
 * changes the whole of that chunk. A file is known by the hash of the chunk before its last.
 */
export class Tails {
  readonly #pieces = new LRUCache<string, Chunk[]>({ max: TAILS_KEPT_MAX });

  async add(upload: Upload, after: string, bytes: Uint8Array): Promise<Chunk[]> {
    const [earlier = [], pieces] = [this.#pieces.get(after), [] as Uint8Array[]];
    let rest = bytes;
    for (const { hash, size } of earlier.length < TAIL_PIECES_MAX ? earlier : []) {
      if (hashOf(rest.subarray(0, size)) !== hash) break;
      pieces.push(rest.subarray(0, size));
      rest = rest.subarray(size);
    }
    const chunks = await upload.addChunks(rest.length > 0 ? [...pieces, rest] : pieces);
    this.#pieces.set(after, chunks);
    return chunks;
  }
}

type Wanted = Chunk & FileRange;

/**
 * Resolves to the address of each file, by its hash. A file that has changed since it was hashed is left out.
 *
 * The hash of a file in several chunks is the guest's word, and is checked whenever the file is read whole. Nothing is
 * ever found by that hash, so a guest that lies spoils only its own version.
 */
export async function fetchFiles(
  upload: Upload,
  source: Source,
  files: HashedFile[],
  tails?: Tails,
): Promise<Map<string, Address>> {
  const distinct = [...new Map(files.map((file) => [`${file.hash} ${file.size}`, file])).values()];
  const addresses = new Map<string, Address>();
  const small = distinct.filter(({ size }) => size <= UNCUT_BYTES_MAX);
  const lacking = await upload.lacking(small.filter(({ size }) => size > 0));
  const changed = new Set(lacking);
  for await (const [chunk, bytes] of received(source, lacking)) {
    if (bytes) await upload.add(chunk.hash, bytes);
    if (bytes) changed.delete(chunk);
  }
  for (const file of small) if (!changed.has(file)) addresses.set(file.hash, { hash: file.hash, size: file.size });
  for (const file of distinct.filter(({ size }) => size > UNCUT_BYTES_MAX)) {
    const address = await fetchLarge(upload, source, file, tails);
    if (address) addresses.set(file.hash, address);
  }
  return addresses;
}

async function fetchLarge(upload: Upload, source: Source, file: HashedFile, tails?: Tails) {
  const chunks = await chunksOf(source, file);
  if (!chunks) return undefined;
  let end = 0;
  const wanted = chunks.map((chunk): Wanted => {
    end += chunk.size;
    return { ...chunk, path: file.path, offset: end - chunk.size };
  });
  const [before, last] = [chunks.at(-2), wanted.at(-1)];
  const distinct = new Map(wanted.map((chunk) => [`${chunk.hash} ${chunk.size}`, chunk]));
  const lacking = (await upload.lacking([...distinct.values()])).sort((a, b) => Number(a.offset) - Number(b.offset));
  for await (const [chunk, bytes] of received(source, lacking)) {
    if (!bytes) return undefined;
    const isTail = tails && before && chunk === last && distinct.size === chunks.length;
    if (isTail) chunks.splice(-1, 1, ...(await tails.add(upload, before.hash, bytes)));
    else await upload.add(chunk.hash, bytes);
  }
  return upload.addList(file, chunks);
}

async function chunksOf(source: Source, { path, hash, size }: HashedFile): Promise<Chunk[] | undefined> {
  const sink = new ByteSink();
  for await (const bytes of source.cut({ path, hash, size })) {
    sink.append(bytes);
    if (sink.length > (size / CHUNK_BYTES_MIN + 1) * ENTRY_BYTES) return undefined;
  }
  const chunks = decodeChunks(sink.take());
  const isSound = chunks.every((chunk) => chunk.size > 0 && chunk.size <= CHUNK_BYTES_MAX);
  return isSound && sizeOfAll(chunks) === size && (chunks.length > 1 || chunks[0]?.hash === hash) ? chunks : undefined;
}

/** Yields each chunk with its bytes, or without them if they do not have its hash. */
async function* received<One extends Wanted>(source: Source, wanted: One[]): AsyncGenerator<[One, Uint8Array?]> {
  for (const batch of inBatches(wanted)) {
    const reader = new ByteReader(source.read(batch.map(({ path, offset, size }) => ({ path, offset, size }))));
    try {
      for (const chunk of batch) {
        const bytes = await reader.read(chunk.size);
        yield bytes.length === chunk.size && hashOf(bytes) === chunk.hash ? [chunk, bytes] : [chunk];
      }
    } finally {
      await reader.close();
    }
  }
}
