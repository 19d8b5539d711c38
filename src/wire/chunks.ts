/**
 * A content of several chunks is named by its chunk list. The list is a tree whose nodes are chunks too, so a new version
 * of a large file needs only the few nodes above the chunks that changed.
 */
import * as z from 'zod';
import { content, hashOf } from './files.js';

export interface Chunk {
  hash: string;
  size: number;
}

/** Without `chunks`, which is the hash of its list's top node, the content is one chunk, or is empty. */
export const storedContent = content.extend({ chunks: content.shape.hash.optional() });
export type StoredContent = z.infer<typeof storedContent>;

/** Enough to find a content's bytes. */
export type Address = Pick<StoredContent, 'hash' | 'size' | 'chunks'>;

/** Some bytes of a file, from its start unless `offset` is given. */
export const fileRange = z.object({ path: z.string(), offset: z.int().optional(), size: z.int() });
export type FileRange = z.infer<typeof fileRange>;

/** A file, with the hash and the size that it had when it was last read. */
export const hashedFile = z.object({ path: z.string(), hash: z.string(), size: z.int() });
export type HashedFile = z.infer<typeof hashedFile>;

const HASH_BYTES = 32;
const SIZE_BYTES = 6;
export const ENTRY_BYTES = HASH_BYTES + SIZE_BYTES;

/** A node ends after an entry whose hash begins below this, which is one in 32, so its ends move with the content. */
const NODE_END_BELOW = '08';
const NODE_ENTRIES_MAX = 128;

export function chunkOf(bytes: Uint8Array): Chunk {
  return { hash: hashOf(bytes), size: bytes.length };
}

export function sizeOfAll(chunks: Iterable<{ size: number }>): number {
  let total = 0;
  for (const { size } of chunks) total += size;
  return total;
}

export function encodeChunks(chunks: Chunk[]): Buffer {
  const bytes = Buffer.alloc(chunks.length * ENTRY_BYTES);
  for (const [index, { hash, size }] of chunks.entries()) {
    bytes.write(hash, index * ENTRY_BYTES, 'hex');
    bytes.writeUIntBE(size, index * ENTRY_BYTES + HASH_BYTES, SIZE_BYTES);
  }
  return bytes;
}

export function decodeChunks(encoded: Uint8Array): Chunk[] {
  const bytes = Buffer.from(encoded.buffer, encoded.byteOffset, encoded.length);
  return Array.from({ length: Math.floor(bytes.length / ENTRY_BYTES) }, (_, index) => ({
    hash: bytes.toString('hex', index * ENTRY_BYTES, index * ENTRY_BYTES + HASH_BYTES),
    size: bytes.readUIntBE(index * ENTRY_BYTES + HASH_BYTES, SIZE_BYTES),
  }));
}

/** A node is its height and its entries. At height 0 they are chunks, and above that nodes, with the bytes they cover. */
export function decodeNode(bytes: Uint8Array): { height: number; entries: Chunk[] } {
  return { height: bytes[0] ?? 0, entries: decodeChunks(bytes.subarray(1)) };
}

/** The nodes of a chunk list, and the hash of the top one. A single chunk needs no list. */
export function listOf(chunks: Chunk[]): { top?: string; nodes: Uint8Array[] } {
  const nodes: Uint8Array[] = [];
  let level = chunks;
  for (let height = 0; level.length > 1; height++) {
    level = [...groupsOf(level)].map((entries) => {
      const node = Buffer.concat([Uint8Array.of(height), encodeChunks(entries)]);
      nodes.push(node);
      return { hash: hashOf(node), size: sizeOfAll(entries) };
    });
  }
  return { top: chunks.length > 1 ? level[0]?.hash : undefined, nodes };
}

function* groupsOf(entries: Chunk[]): Generator<Chunk[]> {
  let group: Chunk[] = [];
  for (const entry of entries) {
    // A node has at least two entries, unless it is the last, so each level is smaller than the one below it.
    if (group.push(entry) < NODE_ENTRIES_MAX && (group.length < 2 || entry.hash >= NODE_END_BELOW)) continue;
    yield group;
    group = [];
  }
  if (group.length > 0) yield group;
}
